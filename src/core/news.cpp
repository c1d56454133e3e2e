#include "core/news.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/text.hpp"

namespace gpuherd::core {
namespace {

constexpr Names<News, news_kinds> kinds{"job.submitted", "job.started",   "job.requeued", "job.finding",
                                        "job.ended",     "sweep.started", "sweep.paused", "sweep.resumed",
                                        "sweep.ended",   "gpu.failed",    "gpu.recovered"};

/// Whether it is such as `job.failed`, which by its spelling is nearest to `gpu.failed`.
bool names_an_ending(std::string_view name) {
  constexpr auto endings = std::to_array<std::string_view>(
      {"job.succeeded", "job.failed", "job.cancelled", "job.pruned", "job.finished", "sweep.succeeded",
       "sweep.failed", "sweep.cancelled", "sweep.finished"});
  return std::ranges::count(endings, name) > 0;
}

Error unknown_kind(std::string_view name) {
  if (names_an_ending(name)) {
    return bad_input(
        "'{0}' is not a kind of event; use {1}.ended, and tell how it ended by the event's .{1}.state", name,
        name.substr(0, name.find('.')));
  }
  const std::vector<std::string> all(kinds.names.begin(), kinds.names.end());
  const std::optional<std::string> meant = nearest_spelling(name, kinds.names);
  return bad_input("'{}' is not a kind of event; {}", printable(clipped(name, 40)),
                   meant ? strfmt("did you mean {}?", *meant) : "use job, sweep, gpu, " + listed(all, "or"));
}

}  // namespace

std::string_view to_string(News news) { return kinds[news]; }

NewsKinds NewsKinds::all() {
  NewsKinds all;
  all.kinds_.set();
  return all;
}

Status NewsKinds::add(std::string_view names) {
  for (const std::string_view piece : split(names, ',')) {
    const std::string_view name = trim(piece);
    std::bitset<news_kinds> named;
    for (std::size_t at = 0; const std::string_view kind : kinds.names)
      named[at++] = name == kind || name == kind.substr(0, kind.find('.'));
    if (named.none()) return unknown_kind(name);
    kinds_ |= named;
  }
  return {};
}

}  // namespace gpuherd::core
