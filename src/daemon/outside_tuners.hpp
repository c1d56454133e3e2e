#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>

#include "base/home.hpp"
#include "base/http.hpp"
#include "core/effects.hpp"
#include "core/events.hpp"
#include "daemon/tuner_host.hpp"
#include "keeper/spool.hpp"

namespace gpuherd::daemon {

/// The daemon's end of docs/tuners.md: it tells the processes that follow a sweep what its tuner must know.
class OutsideTuners {
 public:
  /// A sweep fails when nothing has been there to answer it for this long.
  static constexpr Duration patience = 30s;

  /// One process's connection. What is sent before it has a stream waits.
  struct Link {
    bool is_owner = false;  ///< Its end cancels the sweep.
    std::shared_ptr<HttpStream> stream;
    std::string unsent;
    bool is_finished = false;
  };

  OutsideTuners(Loop& loop, const Home& home, std::function<void(core::Event)> sink);

  /// From now on the link misses nothing. `connect` or `detach` must follow.
  std::shared_ptr<Link> attach(const core::Sweep& sweep, bool is_owner);
  void connect(core::SweepId sweep, const std::shared_ptr<Link>& link, std::shared_ptr<HttpStream> stream);
  void detach(core::SweepId sweep, const std::shared_ptr<Link>& link);

  /// The sweep is live. Starts its tuner, if that is the daemon's to run.
  void open(const core::Sweep& sweep);
  void ask(core::SweepId sweep, int number);
  void answered(core::SweepId sweep);
  void drawn(const core::Job& trial);
  void follow(const core::effect::Follow& reports);
  void tell(const core::Job& trial);
  void change_space(const core::Sweep& sweep);
  void close(core::SweepId sweep);

 private:
  struct Channel {
    explicit Channel(Loop& loop) : absence(loop) {}

    std::string client;  ///< The tuner's name, if a client must be there to propose.
    std::list<std::shared_ptr<Link>> links;
    std::optional<int> asked;
    Timer absence;
  };

  /// `message` is made only if somebody listens.
  void send(core::SweepId sweep, const std::function<Json()>& message);
  void mind_absence(core::SweepId sweep, Channel& channel);

  Loop& loop_;
  keeper::Spool spool_;
  std::function<void(core::Event)> sink_;
  std::map<core::SweepId, Channel> channels_;
  TunerHosts hosts_;
};

/// A job as `show` gives it, and its `memo`. Any thread may call this.
Json trial_view(const keeper::Spool& spool, const core::Job& trial);
std::string tuner_message(const Json& message);

}  // namespace gpuherd::daemon
