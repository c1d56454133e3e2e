#pragma once

#include "daemon/call.hpp"

// The routes of docs/http-api.md. Each returns its answer, or throws a Refusal.

namespace gpuherd::daemon::route {

// routes_submit.cpp: new work.
Task<Json> submit_jobs(Call& call);
Task<Json> submit_sweep(Call& call);
Task<Json> replay(Call& call);
Task<Json> script(Call& call);

// routes_query.cpp: what changes nothing.
Task<Json> describe_daemon(Call& call);
Task<Json> gpus(Call& call);
Task<Json> list_jobs(Call& call);
Task<Json> show_job(Call& call);
Task<Json> list_sweeps(Call& call);
Task<Json> show_sweep(Call& call);
Task<Json> wait(Call& call);

// routes_results.cpp: a sweep's trials, taken together.
Task<HttpReply> sweep_results(Call& call);
Task<HttpReply> sweep_points(Call& call);
Task<HttpReply> sweep_board(Call& call);
Task<HttpReply> sweep_export(Call& call);

// routes_watch.cpp: the whole machine, for those who keep looking.
Task<HttpReply> overview(Call& call);
Task<HttpReply> live(Call& call);
Task<HttpReply> ended(Call& call);
Task<HttpReply> history(Call& call);
Task<HttpReply> timeline(Call& call);

// routes_spool.cpp: what attempts have written.
Task<HttpReply> log(Call& call);
Task<HttpReply> job_curves(Call& call);
Task<HttpReply> curves(Call& call);

// routes_tuner.cpp: tuners in other processes.
Task<HttpReply> follow_sweep(Call& call);
Task<Json> answer_for_tuner(Call& call);

// routes_portal.cpp: the port.
Task<Json> open_portal(Call& call);
Task<Json> close_portal(Call& call);

// routes_change.cpp: changes to what is there.
Task<Json> stop_daemon(Call& call);
Task<Json> cancel(Call& call);
Task<Json> retry(Call& call);
Task<Json> pause(Call& call);
Task<Json> resume(Call& call);
Task<Json> set(Call& call);

// routes_clean.cpp: old logs and snapshots.
Task<Json> clean(Call& call);

// routes_queues.cpp: named queues, and what is drained.
Task<Json> list_queues(Call& call);
Task<Json> add_queue(Call& call);
Task<Json> change_queue(Call& call);
Task<Json> remove_queue(Call& call);
Task<Json> drain(Call& call);
Task<Json> undrain(Call& call);

// routes_monitor.cpp: for other programs to follow.
Task<HttpReply> events(Call& call);
Task<HttpReply> metrics(Call& call);
/// Adds who listens to events, and how the `notify` command has fared.
void add_feed_status(Json& daemon, const Call& call);

/// The job that the path names, from the scheduler or else the store.
Task<core::Job> job_in_path(Call& call);

/// Refuses an `--after` that names no job.
void check_dependencies(store::Store& store, const core::Request& request);

}  // namespace gpuherd::daemon::route
