#include "daemon/assembly.hpp"

namespace gpuherd::daemon {

Assembly::Assembly(Loop& loop, const Home& home, const formats::Settings& settings,
                   std::unique_ptr<Engine> engine)
    : engine_(std::move(engine)),
      caches_(loop, engine_->spool()),
      feed_(loop),
      events_(loop, home, settings.notify),
      portal_(loop, home),
      sidelines_(loop),
      usage_(*engine_, sidelines_.glances),
      checkouts_(loop, *engine_),
      snapshots_(loop, home),
      housekeeper_(loop, engine_->store()),
      services{loop,  home,    *engine_, sidelines_, caches_,    usage_,
               feed_, portal_, events_,  checkouts_, snapshots_, housekeeper_} {
  engine_->observe(usage_);
  engine_->observe(feed_);
  engine_->observe(checkouts_);
  engine_->observe(housekeeper_);
  events_.follow(services);
}

}  // namespace gpuherd::daemon
