#include "gpu/sighting.hpp"

#include "base/json.hpp"
#include "base/text.hpp"

namespace gpuherd::gpu {
namespace {

Sighting sighting_from(const Json& json) {
  Sighting sighting{.node_folder = os_string_from(json.at("node_folder")),
                    .nvml_failure = json.at("nvml_failure"),
                    .cuda_uuids = json.at("cuda_uuids"),
                    .cuda_failure = json.at("cuda_failure"),
                    .large_allocation_refused = json.at("large_allocation_refused")};
  for (const Json& card : json.at("nvml_cards"))
    sighting.nvml_cards.push_back({card.at("uuid"), optional_member<unsigned>(card, "minor")});
  return sighting;
}

}  // namespace

std::string encode_sighting(const Sighting& sighting) {
  Json cards = Json::array();
  for (const Sighting::Card& card : sighting.nvml_cards)
    cards.push_back({{"uuid", card.uuid}, {"minor", or_null(card.minor)}});
  return json_text({{"node_folder", os_string_json(sighting.node_folder)},
                    {"nvml_cards", std::move(cards)},
                    {"nvml_failure", sighting.nvml_failure},
                    {"cuda_uuids", sighting.cuda_uuids},
                    {"cuda_failure", sighting.cuda_failure},
                    {"large_allocation_refused", sighting.large_allocation_refused}});
}

std::optional<Sighting> find_sighting(std::string_view output) {
  for (const std::string_view line : split(output, '\n')) {
    try {
      if (const Result<Json> json = parse_json(line)) return sighting_from(*json);
    } catch (const Json::exception&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace gpuherd::gpu
