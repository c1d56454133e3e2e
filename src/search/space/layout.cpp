#include "search/space/layout.hpp"

#include <algorithm>
#include <map>

#include "base/json.hpp"
#include "search/space/blueprint.hpp"
#include "search/space/links.hpp"
#include "search/space/space_json.hpp"

namespace gpuherd::search {

class Layout::Builder {
 public:
  using Node = Blueprint::Node;

  Builder(Layout& layout, Blueprint& blueprint, GridOrder order)
      : layout_(layout), blueprint_(blueprint), order_(order) {}

  Node add(const Domain& domain, std::size_t block) {
    Node node{.block = block, .domain = &domain};
    if (const auto* constant = std::get_if<Constant>(&domain.kind)) {
      node.kind = Blueprint::Fixed{constant->json, key_of(Json::parse(constant->json))};
    } else if (const auto* choice = std::get_if<Choice>(&domain.kind)) {
      node.kind = add_options(*choice, block);
    } else if (const auto* group = std::get_if<Group>(&domain.kind)) {
      node.kind = add_members(*group, block);
    } else {
      Dimension dimension{block, scale_of(domain)};
      GPUHERD_CHECK(dimension.scale.has_value());
      if (const auto* range = std::get_if<Integers>(&domain.kind)) dimension.integers = *range;
      node.kind = Blueprint::Drawn{add_dimension(dimension), dimension.scale->gives_integers()};
    }
    return node;
  }

 private:
  using Tests = std::vector<std::pair<std::size_t, ValueTest>>;

  /// A group, with the groups inside it, while it is laid out.
  struct Scope {
    Links links;
    std::map<const Parameter*, Node> nodes;
    std::map<std::size_t, std::size_t> sources;  ///< By input.

    Node& node_of(std::size_t entry) { return nodes[links.entries[entry].parameter]; }
  };

  Blueprint::Options add_options(const Choice& choice, std::size_t block) {
    Blueprint::Options options{.dimension = add_dimension({block})};
    std::unordered_map<std::string, std::size_t> subspaces;
    std::vector<double> weights;
    for (std::size_t at = 0; at < choice.options.size(); ++at) {
      // An option that is listed twice is one option, with twice the weight.
      const Domain& option = choice.options[at];
      const auto* constant = std::get_if<Constant>(&option.kind);
      const std::size_t next = weights.size();
      const auto [known, is_new] = constant != nullptr
                                       ? options.by_json.emplace(constant->json, next)
                                       : subspaces.emplace(json_text(domain_json(option)), next);
      if (is_new) {
        const Blueprint::Gate gate{block, Blueprint::Gate::Option{options.dimension, next}};
        const Node& node =
            options.nodes.emplace_back(add(option, constant != nullptr ? block : add_block(gate)));
        if (constant != nullptr) options.by_key.emplace(std::get<Blueprint::Fixed>(node.kind).key, next);
        weights.push_back(0);
      }
      weights[known->second] += choice.weights.empty() ? 1 : choice.weights[at];
    }
    layout_.dimensions_[options.dimension].weights = std::move(weights);
    return options;
  }

  Blueprint::Members add_members(const Group& group, std::size_t outermost) {
    Scope scope{Links(group, order_)};
    GPUHERD_CHECK(scope.links.faults.empty());
    for (const std::size_t at : scope.links.order) {
      const Links::Entry& entry = scope.links.entries[at];
      const Domain& domain = entry.parameter->domain;
      Tests tests;
      for (const auto& [input, test] : entry.checks) tests.emplace_back(source_for(scope, input), test);
      const std::size_t block = block_for(entry.group ? scope.node_of(*entry.group).block : outermost, tests);
      if (entry.formula) {
        Blueprint::Computed computed{*entry.formula};
        for (const std::size_t input : entry.operands) computed.operands.push_back(source_for(scope, input));
        scope.node_of(at) = {std::move(computed), block, &domain};
      } else if (std::holds_alternative<Group>(domain.kind)) {
        scope.node_of(at) = {Blueprint::Members(), block, &domain};
      } else {
        scope.node_of(at) = add(domain, block);
      }
    }
    return gather(group, scope);
  }

  /// Puts the nodes back in the order in which they were written.
  static Blueprint::Members gather(const Group& group, Scope& scope) {
    Blueprint::Members members;
    for (const Parameter& parameter : group.parameters) {
      members.names.push_back(parameter.name);
      members.labels.push_back(json_text(parameter.name) + ":");
      Node& node = members.nodes.emplace_back(std::move(scope.nodes.at(&parameter)));
      if (const auto* inner = std::get_if<Group>(&parameter.domain.kind)) node.kind = gather(*inner, scope);
    }
    return members;
  }

  std::size_t source_for(Scope& scope, std::size_t input) {
    const auto [known, is_new] = scope.sources.emplace(input, blueprint_.sources.size());
    if (!is_new) return known->second;
    const auto& [entry, values] = scope.links.inputs[input];
    const Node& node = scope.node_of(entry);
    Blueprint::Source source{Blueprint::Listed{.values = values}, node.block};
    if (const auto* drawn = std::get_if<Blueprint::Drawn>(&node.kind)) source.kind = *drawn;
    if (const auto* computed = std::get_if<Blueprint::Computed>(&node.kind)) source.kind = *computed;
    if (const auto* options = std::get_if<Blueprint::Options>(&node.kind)) {
      Blueprint::Listed distinct{options->dimension,
                                 std::vector<std::optional<Value>>(options->nodes.size())};
      const std::vector<Domain>& written = std::get<Choice>(node.domain->kind).options;
      for (std::size_t at = 0; at < written.size(); ++at) {
        distinct.values[options->by_json.at(std::get<Constant>(written[at].kind).json)] = values[at];
      }
      source.kind = std::move(distinct);
    }
    blueprint_.sources.push_back(std::move(source));
    return known->second;
  }

  /// Parameters with the same conditions share a block, so that a model sees them together.
  std::size_t block_for(std::size_t outer, Tests tests) {
    if (tests.empty()) return outer;
    std::sort(tests.begin(), tests.end());
    const auto [known, is_new] = conditional_blocks_.emplace(std::pair(outer, tests), layout_.blocks_.size());
    return is_new ? add_block({.outer = outer, .tests = std::move(tests)}) : known->second;
  }

  std::size_t add_block(Blueprint::Gate gate) {
    blueprint_.gates.push_back(std::move(gate));
    layout_.blocks_.emplace_back();
    return layout_.blocks_.size() - 1;
  }

  std::size_t add_dimension(const Dimension& dimension) {
    layout_.blocks_[dimension.block].dimensions.push_back(layout_.dimensions_.size());
    layout_.dimensions_.push_back(dimension);
    return layout_.dimensions_.size() - 1;
  }

  Layout& layout_;
  Blueprint& blueprint_;
  GridOrder order_;
  std::map<std::pair<std::size_t, Tests>, std::size_t> conditional_blocks_;
};

Layout::Layout(const Domain& root, GridOrder order) {
  const auto blueprint = std::make_shared<Blueprint>();
  blueprint->space = root;
  blueprint->root = Builder(*this, *blueprint, order).add(blueprint->space, 0);
  blueprint_ = blueprint;
}

bool Layout::reaches(const Point& point, std::size_t block) const {
  return blueprint_->reaches(point, block);
}

}  // namespace gpuherd::search
