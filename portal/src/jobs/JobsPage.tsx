import { useOverview } from "../api/live";
import type { Job, JobState } from "../api/types";
import * as format from "../format";
import { href, sweepHref, useQuery, useTitle } from "../router";
import { Filter, Segmented } from "../ui/Controls";
import { Empty, PageHead } from "../ui/Panel";
import { JobTable } from "./JobTable";
import { distinct, useEnded, useLongQueue } from "./listing";
import { queueSummary, stateOf } from "./parts";

const PAGE_JOBS = 100;
const UNFINISHED: JobState[] = ["running", "waiting"];
const ENDED: JobState[] = ["succeeded", "failed", "pruned", "cancelled"];

/** Whether each word of `filter` is somewhere in what the job is or says. */
function matches(job: Job, filter: string): boolean {
  if (!filter) return true;
  const said = [
    job.id,
    job.name,
    job.sweep,
    job.options.queue,
    job.distinction,
    stateOf(job),
    job.verdict,
    job.message,
    job.waiting?.message,
  ];
  const text = [...said, ...job.command.map(format.text)].join(" ").toLowerCase();
  return filter
    .toLowerCase()
    .split(" ")
    .every((word) => text.includes(word));
}

/** What runs, then what waits, then what ended last. */
function byUrgency(a: Job, b: Job): number {
  const rank = (job: Job) => (job.ended_at ? UNFINISHED.length : UNFINISHED.indexOf(job.state));
  const ended = (job: Job) => (job.ended_at ? format.seconds(job.ended_at) : 0);
  return rank(a) - rank(b) || ended(b) - ended(a) || a.id - b.id;
}

export function JobsPage() {
  useTitle("Jobs");
  const overview = useOverview();
  const [filter, setFilter] = useQuery("q");
  const [askedState, setState] = useQuery("state");
  const [sweep, setSweep] = useQuery("sweep");
  const state = [...UNFINISHED, ...ENDED].find((one) => one === askedState) ?? "";

  const ended = useEnded(state && UNFINISHED.includes(state) ? null : state, PAGE_JOBS);
  const queue = useLongQueue(state === "waiting" && overview.omitted_waiting > 0);
  const omitted = state === "" || state === "waiting" ? (queue ?? overview).omitted_waiting : 0;
  const jobs = distinct([...overview.jobs, ...(queue?.jobs ?? []), ...(ended.jobs ?? [])])
    .filter(
      (job) => (!state || job.state === state) && (!sweep || job.sweep === sweep) && matches(job, filter),
    )
    .sort(byUrgency);

  const sweepNames = new Map(
    overview.sweeps.map(({ id, name }) => [id, name]).reverse() as [string, string][],
  );
  if (sweep && !sweepNames.has(sweep)) sweepNames.set(sweep, "");
  const capitalised = (word: string) => word[0]!.toUpperCase() + word.slice(1);

  return (
    <>
      <PageHead title="Jobs" detail={queueSummary(overview)} />
      <div class="panel">
        <div class="row job-filters">
          <Filter label="Filter jobs" value={filter} onChange={setFilter} />
          <Segmented
            label="State"
            options={[
              ["", "All"],
              ...[...UNFINISHED, ...ENDED].map((one): [string, string] => [one, capitalised(one)]),
            ]}
            value={state}
            onChange={setState}
          />
          {sweepNames.size > 0 && (
            <select
              aria-label="Sweep"
              value={sweep}
              onChange={(event) => setSweep(event.currentTarget.value)}
            >
              <option value="">In any sweep or none</option>
              {[...sweepNames].map(([id, name]) => (
                <option key={id} value={id}>
                  {id} {name}
                </option>
              ))}
            </select>
          )}
        </div>
        <div class="panel-body flush">
          {jobs.length > 0 ? (
            <JobTable jobs={jobs} />
          ) : overview.jobs.length === 0 ? (
            <Empty title="No jobs yet" command="gpuherd submit -- python train.py">
              Queue one from a terminal, and it appears here.
            </Empty>
          ) : (
            <Empty title={ended.loadOlder ? "No recent job matches" : "No job matches"}>
              <a href={href("jobs")}>Clear the filters</a>
            </Empty>
          )}
          {(omitted > 0 || ended.loadOlder) && (
            <div class="table-foot muted">
              {omitted > 0 && (
                <a href={href("jobs", { state: "waiting" })}>{format.count(omitted)} more waiting</a>
              )}
              {ended.loadOlder && sweep && <a href={sweepHref(sweep)}>All trials of {sweep}</a>}
              {ended.loadOlder && (
                <button class="button compact" onClick={ended.loadOlder}>
                  Load older jobs
                </button>
              )}
            </div>
          )}
        </div>
      </div>
    </>
  );
}
