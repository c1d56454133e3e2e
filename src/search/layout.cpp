#include "search/layout.hpp"

#include <algorithm>
#include <numeric>

#include "base/json.hpp"
#include "base/overloaded.hpp"
#include "search/space_json.hpp"

namespace gpuherd::search {

Layout::Layout(const Domain& root, GridOrder order) : root_(add(root, 0, order)) {}

Layout::Node Layout::add(const Domain& domain, std::size_t block, GridOrder order) {
  return match(
      domain.kind, [](const Constant& constant) { return Node{constant}; },
      [&](const Choice& choice) { return Node{add_options(choice, block, order)}; },
      [&](const Group& group) { return Node{add_members(group, block, order)}; },
      [&](const Integers& range) { return Node{Number{add_dimension({block, Scale(range), range})}}; },
      [&](const auto& range) { return Node{Number{add_dimension({block, Scale(range)})}}; });
}

Layout::Options Layout::add_options(const Choice& choice, std::size_t block, GridOrder order) {
  Options options{.dimension = add_dimension({block})};
  std::unordered_map<std::string, std::size_t> subspaces;
  std::vector<double> weights;
  for (std::size_t at = 0; at < choice.options.size(); ++at) {
    // An option that is listed twice is one option, with twice the weight.
    const Domain& option = choice.options[at];
    const auto* constant = std::get_if<Constant>(&option.kind);
    const std::size_t next = weights.size();
    const auto [known, is_new] = constant != nullptr
                                     ? options.constants.emplace(constant->json, next)
                                     : subspaces.emplace(json_text(domain_json(option)), next);
    if (is_new) {
      if (constant == nullptr) blocks_.push_back({Block::Option{options.dimension, next}});
      options.nodes.push_back(add(option, blocks_.size() - 1, order));
      weights.push_back(0);
    }
    weights[known->second] += choice.weights.empty() ? 1 : choice.weights[at];
  }
  dimensions_[options.dimension].weights = std::move(weights);
  return options;
}

Layout::Members Layout::add_members(const Group& group, std::size_t block, GridOrder order) {
  Members members;
  for (const Parameter& parameter : group.parameters) {
    members.names.push_back(parameter.name);
    members.quoted_names.push_back(json_text(parameter.name));
  }
  std::vector<std::size_t> turns(members.names.size());
  std::iota(turns.begin(), turns.end(), 0);
  if (order == GridOrder::by_name) {
    std::ranges::sort(turns, {}, [&](std::size_t at) { return std::string_view(members.names[at]); });
  }
  members.nodes.resize(turns.size());
  for (const std::size_t at : turns) members.nodes[at] = add(group.parameters[at].domain, block, order);
  return members;
}

std::size_t Layout::add_dimension(Dimension dimension) {
  blocks_[dimension.block].dimensions.push_back(dimensions_.size());
  dimensions_.push_back(std::move(dimension));
  return dimensions_.size() - 1;
}

bool Layout::reaches(const Point& point, std::size_t block) const {
  const auto& option = blocks_[block].inside;
  return !option || (point[option->dimension] == static_cast<double>(option->index) &&
                     reaches(point, dimensions_[option->dimension].block));
}

std::string Layout::text_of(const Point& point) const {
  std::string text;
  write(root_, point, text);
  return text;
}

void Layout::write(const Node& node, const Point& point, std::string& text) const {
  match(
      node.kind, [&](const Constant& constant) { text += constant.json; },
      [&](const Number& number) {
        text += dimensions_[number.dimension].scale->text(point[number.dimension]);
      },
      [&](const Options& options) {
        write(options.nodes[static_cast<std::size_t>(point[options.dimension])], point, text);
      },
      [&](const Members& members) {
        text += '{';
        for (std::size_t at = 0; at < members.nodes.size(); ++at) {
          text.append(at == 0 ? "" : ",").append(members.quoted_names[at]).append(":");
          write(members.nodes[at], point, text);
        }
        text += '}';
      });
}

std::optional<Point> Layout::point_of(std::string_view text) const {
  const Result<Json> value = parse_json(text);
  Point point(dimensions_.size());
  if (!value || !read(root_, *value, point)) return std::nullopt;
  return point;
}

bool Layout::read(const Node& node, const Json& value, Point& point) const {
  return match(
      node.kind, [&](const Constant& constant) { return json_text(value) == constant.json; },
      [&](const Number& number) {
        if (!value.is_number()) return false;
        point[number.dimension] = value.get<double>();
        return dimensions_[number.dimension].scale->contains(point[number.dimension]);
      },
      [&](const Options& options) { return read_options(options, value, point); },
      [&](const Members& members) { return read_members(members, value, point); });
}

bool Layout::read_options(const Options& options, const Json& value, Point& point) const {
  const auto constant = options.constants.find(json_text(value));
  std::size_t index = constant == options.constants.end() ? 0 : constant->second;
  while (index < options.nodes.size() && !read(options.nodes[index], value, point)) ++index;
  point[options.dimension] = static_cast<double>(index);
  return index < options.nodes.size();
}

bool Layout::read_members(const Members& members, const Json& value, Point& point) const {
  if (!value.is_object() || value.size() != members.nodes.size()) return false;
  for (std::size_t at = 0; at < members.nodes.size(); ++at) {
    const auto member = value.find(members.names[at]);
    if (member == value.end() || !read(members.nodes[at], *member, point)) return false;
  }
  return true;
}

}  // namespace gpuherd::search
