#include "exec/mail_format.hpp"

#include "base/json.hpp"
#include "base/overloaded.hpp"
#include "store/rows.hpp"

namespace gpuherd::exec {
namespace {

template <typename Read>
auto parse_versioned(std::string_view text, Read read) -> Result<decltype(read(Json()))> {
  const Result<Json> json = parse_json(text);
  if (!json) return failure("it is incomplete or damaged");
  try {
    if (json->at("version") > mail_version) return failure("a newer gpuherd wrote it");
    return read(*json);
  } catch (const std::exception& error) {
    return failure("it is damaged: {}", error.what());
  }
}

Duration duration_in(const Json& json, const char* key) { return Duration(json.at(key).get<std::int64_t>()); }

Json label_json(const core::Label& label) {
  return {{"index", label.index}, {"instance", or_null(label.instance)}};
}

core::Label label_from(const Json& json) {
  return {json.at("index").get<int>(), optional_member<int>(json, "instance")};
}

/// A job on a node has no neighbours of ours.
Json crowd_json(const core::Crowd& crowd) {
  Json json{{"gpu", label_json(crowd.gpu)},
            {"capacity", crowd.capacity},
            {"reserved", crowd.reserved},
            {"foreign", crowd.foreign},
            {"foreign_grew", crowd.foreign_grew}};
  if (const std::optional<core::Stranger>& it = crowd.stranger)
    json["stranger"] = {{"pid", it->pid}, {"name", it->name}, {"owner", it->owner}};
  return json;
}

core::Crowd crowd_from(const Json& json) {
  core::Crowd crowd{.gpu = label_from(json.at("gpu")),
                    .capacity = json.at("capacity").get<Bytes>(),
                    .reserved = json.at("reserved").get<Bytes>(),
                    .foreign = json.at("foreign").get<Bytes>(),
                    .foreign_grew = json.at("foreign_grew")};
  if (const auto it = optional_member<Json>(json, "stranger"))
    crowd.stranger = core::Stranger{it->at("pid"), it->at("name"), it->at("owner")};
  return crowd;
}

Json sightings_json(const core::Sightings& seen) {
  Json json{{"entry", "sighted"}, {"peak", or_null(seen.peak)}, {"utilization", or_null(seen.utilization)}};
  for (const core::Finding& it : seen.findings) {
    json["findings"].push_back(
        {{"kind", to_string(it.kind)}, {"gpu", label_json(it.gpu)}, {"message", it.message}});
  }
  if (seen.fault) json["fault"] = *seen.fault;
  if (seen.crowd) json["crowd"] = crowd_json(*seen.crowd);
  if (seen.offence && seen.offence->verdict)
    json["offence"] = {{"verdict", to_string(*seen.offence->verdict)}, {"message", seen.offence->message}};
  return json;
}

core::Sightings sightings_from(const Json& json) {
  core::Sightings seen{.peak = optional_member<Bytes>(json, "peak"),
                       .utilization = optional_member<int>(json, "utilization"),
                       .fault = optional_member<std::string>(json, "fault")};
  for (const Json& it : json.value("findings", Json::array())) {
    if (const auto kind = core::parse_finding_kind(it.at("kind").get<std::string>()))
      seen.findings.push_back({*kind, label_from(it.at("gpu")), it.at("message")});
  }
  if (const auto crowd = optional_member<Json>(json, "crowd")) seen.crowd = crowd_from(*crowd);
  if (const auto it = optional_member<Json>(json, "offence")) {
    const std::optional<core::Verdict> verdict = core::parse_verdict(it->at("verdict").get<std::string>());
    seen.offence = {core::JobState::failed, it->at("message"), verdict.value_or(core::Verdict::error)};
  }
  return seen;
}

}  // namespace

std::string terms_text(const Terms& terms) {
  return json_text({{"version", mail_version},
                    {"reuse", terms.reuse},
                    {"max_idle_us", terms.max_idle.count()},
                    {"lifetime_us", terms.lifetime ? Json(terms.lifetime->count()) : Json()},
                    {"kill_grace_us", terms.kill_grace.count()},
                    {"idle_after_us", terms.idle_after.count()},
                    {"sample_interval_us", terms.sample_interval.count()}});
}

Result<Terms> parse_terms(std::string_view text) {
  return parse_versioned(text, [](const Json& json) {
    Terms terms{.reuse = json.at("reuse"),
                .max_idle = duration_in(json, "max_idle_us"),
                .kill_grace = duration_in(json, "kill_grace_us"),
                .idle_after = duration_in(json, "idle_after_us"),
                .sample_interval = duration_in(json, "sample_interval_us")};
    if (const auto us = optional_member<std::int64_t>(json, "lifetime_us")) terms.lifetime = Duration(*us);
    return terms;
  });
}

/// The store's forms serve here too, since every later version must read those.
std::string order_text(const core::Job& job) {
  return json_text({{"version", mail_version},
                    {"id", number(job.id)},
                    {"job", store::body_of(job)},
                    {"context", store::body_of(*job.context)}});
}

Result<core::Job> parse_order(std::string_view text) {
  return parse_versioned(text, [](const Json& json) {
    core::Job job = store::read_job(json.at("job").get<std::string>());
    job.id = core::JobId{json.at("id").get<std::int64_t>()};
    job.context =
        std::make_shared<const core::Context>(store::read_context(json.at("context").get<std::string>()));
    return job;
  });
}

std::string node_line(const NodeEntry& entry) {
  const Json json = match(
      entry,  //
      [](const Arrived& it) { return Json{{"entry", "arrived"}, {"node", it.node}}; },
      [](const core::Sightings& it) { return sightings_json(it); },
      [](const Closed& it) { return Json{{"entry", "closed"}, {"evicted", it.evicted}}; });
  return json_text(json) + '\n';
}

std::optional<NodeEntry> parse_node_line(std::string_view line) {
  const Result<Json> json = parse_json(line);
  if (!json) return std::nullopt;
  try {
    const Json& kind = json->at("entry");
    if (kind == "arrived") return Arrived{json->at("node").get<std::string>()};
    if (kind == "sighted") return sightings_from(*json);
    if (kind == "closed") return Closed{json->at("evicted").get<bool>()};
    return std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace gpuherd::exec
