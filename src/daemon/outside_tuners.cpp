#include "daemon/outside_tuners.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "core/sweep_spec.hpp"
#include "daemon/job_paths.hpp"

namespace gpuherd::daemon {
namespace {

using namespace core;

Json ask_message(int number) { return {{"kind", "ask"}, {"number", number}}; }

void deliver(OutsideTuners::Link& link, std::string_view message) {
  link.unsent += message;
  if (!link.stream) return;
  link.stream->send(std::exchange(link.unsent, {}));
  if (link.is_finished) link.stream->finish();
}

}  // namespace

Json trial_view(const keeper::Spool& spool, const Job& trial) {
  Json view = api::job_view(trial, paths_in(spool));
  view["memo"] = trial.trial->memo;
  view["set_aside"] = trial.trial->interrupted;
  return view;
}

std::string tuner_message(const Json& message) { return server_sent_event("tuner", json_text(message)); }

OutsideTuners::OutsideTuners(Loop& loop, const Home& home, std::function<void(Event)> sink)
    : loop_(loop), spool_(home.state), sink_(std::move(sink)), hosts_(loop, home, sink_) {}

std::shared_ptr<OutsideTuners::Link> OutsideTuners::attach(const Sweep& sweep, bool is_owner) {
  Channel& channel = channels_.try_emplace(sweep.id, loop_).first->second;
  std::shared_ptr<Link> link = channel.links.emplace_back(std::make_shared<Link>(Link{is_owner}));
  if (channel.asked) deliver(*link, tuner_message(ask_message(*channel.asked)));
  mind_absence(sweep.id, channel);
  return link;
}

void OutsideTuners::connect(SweepId sweep, const std::shared_ptr<Link>& link,
                            std::shared_ptr<HttpStream> stream) {
  stream->on_close([this, sweep, weak = std::weak_ptr(link)] { detach(sweep, weak.lock()); });
  link->stream = std::move(stream);
  deliver(*link, "");
}

void OutsideTuners::detach(SweepId sweep, const std::shared_ptr<Link>& link) {
  const auto channel = channels_.find(sweep);
  if (channel == channels_.end() || channel->second.links.remove(link) == 0) return;
  if (link->is_owner) sink_(event::CancelSweep{sweep});
  mind_absence(sweep, channel->second);
}

void OutsideTuners::mind_absence(SweepId sweep, Channel& channel) {
  if (channel.client.empty() || !channel.links.empty()) return channel.absence.cancel();
  channel.absence.after(patience, [this, sweep, name = channel.client] {
    sink_(event::TunerFailed{sweep,
                             strfmt("it is {}, in a script that has not been connected for {}. Only that "
                                    "script can continue the search.",
                                    printable(name), duration_text(patience))});
  });
}

void OutsideTuners::open(const Sweep& sweep) {
  const std::optional<OutsideTuner>& tuner = sweep.spec->tuner;
  if (!tuner) return;
  if (!tuner->python.empty()) return hosts_.start(sweep);
  Channel& channel = channels_.try_emplace(sweep.id, loop_).first->second;
  if (tuner->proposes) channel.client = tuner->name;
  mind_absence(sweep.id, channel);
}

void OutsideTuners::send(SweepId sweep, const std::function<Json()>& message) {
  const auto channel = channels_.find(sweep);
  if (channel == channels_.end() || channel->second.links.empty()) return;
  const std::string text = tuner_message(message());
  for (const std::shared_ptr<Link>& link : channel->second.links) deliver(*link, text);
}

void OutsideTuners::ask(SweepId sweep, int number) {
  channels_.try_emplace(sweep, loop_).first->second.asked = number;
  send(sweep, [&] { return ask_message(number); });
}

void OutsideTuners::answered(SweepId sweep) {
  if (const auto channel = channels_.find(sweep); channel != channels_.end()) channel->second.asked.reset();
}

void OutsideTuners::drawn(const Job& trial) {
  send(trial.trial->sweep, [&] { return Json{{"kind", "drawn"}, {"trial", trial_view(spool_, trial)}}; });
}

void OutsideTuners::follow(const effect::Follow& reports) {
  send(reports.sweep, [&] {
    Json curve = Json::array();
    for (const search::CurvePoint point : reports.curve) curve.push_back({point.step, point.value});
    return Json{
        {"kind", "reported"}, {"job", number(reports.job)}, {"attempt", reports.attempt}, {"curve", curve}};
  });
}

void OutsideTuners::tell(const Job& trial) {
  send(trial.trial->sweep, [&] { return Json{{"kind", "ended"}, {"trial", trial_view(spool_, trial)}}; });
}

void OutsideTuners::change_space(const Sweep& sweep) {
  if (!sweep.spec->tuner) return;
  send(sweep.id, [&] { return Json{{"kind", "space"}, {"space", Json::parse(sweep.spec->tuner->space)}}; });
}

void OutsideTuners::close(SweepId sweep) {
  hosts_.release(sweep);
  const auto channel = channels_.extract(sweep);
  if (!channel) return;
  for (const std::shared_ptr<Link>& link : channel.mapped().links) {
    link->is_finished = true;
    deliver(*link, tuner_message({{"kind", "closed"}}));
  }
}

}  // namespace gpuherd::daemon
