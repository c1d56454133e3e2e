#include "core/news.hpp"

#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/text.hpp"

namespace gpuherd::core {
namespace {

constexpr Names<News, news_kinds> kinds{"job.submitted", "job.started",   "job.requeued", "job.finding",
                                        "job.ended",     "sweep.started", "sweep.paused", "sweep.resumed",
                                        "sweep.ended",   "gpu.failed",    "gpu.recovered"};

Error unknown_kind(std::string_view name) {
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
