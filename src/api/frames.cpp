#include "api/frames.hpp"

#include "base/digest.hpp"
#include "base/json.hpp"

namespace gpuherd::api {

Frames::Pair Frames::next(Json overview, bool with_whole) {
  Pair frames;
  overview["whole"] = true;
  overview["gone"] = Json::array();
  if (with_whole) frames.whole = json_text(overview);

  std::map<std::string, std::int64_t> before = std::exchange(digests_, {});
  for (const char* list : {"jobs", "sweeps"}) {
    std::erase_if(overview[list].get_ref<Json::array_t&>(), [&](const Json& view) {
      const std::string id = json_text(view.at("id"));
      const std::int64_t digest = digests_[id] = digest_of(json_text(view));
      const auto earlier = before.extract(id);
      return earlier && earlier.mapped() == digest;
    });
  }
  for (const auto& [id, digest] : before) overview["gone"].push_back(Json::parse(id));
  overview["whole"] = false;
  frames.changes = json_text(overview);
  return frames;
}

}  // namespace gpuherd::api
