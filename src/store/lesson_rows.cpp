#include "base/json.hpp"
#include "base/overloaded.hpp"
#include "store/rows.hpp"

namespace gpuherd::store {

using namespace core;

std::string body_of(const Lesson& lesson) {
  return json_text(match(
      lesson,
      [](const Footprint& run) {
        return Json{
            {"params", run.params},     {"sweep", or_null(run.sweep)},     {"card_model", run.card_model},
            {"vram", run.vram},         {"fell_short", run.fell_short},    {"ram", or_null(run.ram)},
            {"cores", run.cores},       {"load", or_null(run.load)},       {"milestones", run.milestones},
            {"lead", run.lead.count()}, {"interval", run.interval.count()}};
      },
      [](const Pairing& pairing) {
        return Json{{"families", pairing.families},
                    {"breeds", pairing.breeds},
                    {"speed", pairing.speed},
                    {"paid", pairing.paid}};
      }));
}

Lesson read_lesson(std::string_view body) {
  const Json json = Json::parse(body);
  if (json.contains("speed"))
    return Pairing{json.at("families"), json.at("breeds"), json.at("speed"), json.at("paid")};
  return Footprint{.params = json.at("params"),
                   .sweep = optional_member<SweepId>(json, "sweep"),
                   .card_model = json.at("card_model"),
                   .vram = json.at("vram"),
                   .fell_short = json.at("fell_short"),
                   .ram = optional_member<Bytes>(json, "ram"),
                   .cores = json.at("cores"),
                   .load = optional_member<int>(json, "load"),
                   .milestones = json.at("milestones"),
                   .lead = Duration(json.at("lead").get<std::int64_t>()),
                   .interval = Duration(json.at("interval").get<std::int64_t>())};
}

}  // namespace gpuherd::store
