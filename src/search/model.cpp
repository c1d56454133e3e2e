#include "search/model.hpp"

#include "search/anneal.hpp"
#include "search/evolution.hpp"
#include "search/tpe.hpp"

namespace gpuherd::search {

std::unique_ptr<Model> make_model(const Config& config, const Layout& layout) {
  switch (config.method) {
    case Method::evolution: return std::make_unique<Evolution>(layout, config.evolution);
    case Method::anneal: return std::make_unique<Anneal>(layout);
    case Method::bohb:
    case Method::tpe: return std::make_unique<Tpe>(layout, config.tpe);

    default: return nullptr;
  }
}

}  // namespace gpuherd::search
