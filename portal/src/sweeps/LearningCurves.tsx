import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { get } from "../api/client";
import { useOverview } from "../api/live";
import { useRefresh } from "../api/refresh";
import type { Job } from "../api/types";
import * as format from "../format";
import { useQuery } from "../router";
import { Segmented } from "../ui/Controls";
import { Empty, Panel } from "../ui/Panel";
import { legendOf, lookOf } from "./charts/looks";
import { Choice } from "./Choice";
import { CurveChart } from "./CurveChart";
import type { View } from "./view";

/** How many ended trials are drawn until the user asks for all. */
const FIRST_CURVES = 100;

/** The most points in a curve: while only those are drawn, and when all are. */
const POINTS = { first: 128, all: 48 };

/** The metrics that trials are known to report, with the objectives first, and the one that is chosen. */
export function useMetric({ sweep, standings }: View) {
  const trials = useOverview().jobs.filter((job) => job.sweep === sweep.id);
  // With no best trial and none that is recent, one is fetched to learn what they report.
  const id = sweep.best || trials.length > 0 ? undefined : standings.ended[0]?.id;
  const fetched = useRefresh<Job | undefined>(`${id}`, (signal, job) =>
    id === undefined || job ? job : get<Job>(`jobs/${id}`, {}, signal),
  ).data;
  const names = new Set([
    ...sweep.objectives.map(({ name }) => name),
    ...(sweep.early_stopping ? [sweep.early_stopping.metric] : []),
    ...[sweep.best, fetched, ...trials].flatMap((job) => Object.keys(job?.metrics ?? {})).sort(),
  ]);
  const [metric, setMetric] = useQuery("metric", [...names][0]);
  const [scale, setScale] = useQuery("scale", "linear");
  return {
    metrics: [...(metric ? names.add(metric) : names)],
    metric,
    setMetric,
    isLog: scale === "log",
    setScale,
  };
}

export type Metric = ReturnType<typeof useMetric>;

export function MetricTools({ metrics, metric, setMetric, isLog, setScale }: Metric) {
  return (
    <>
      <Choice label="Metric" options={metrics} value={metric} onChange={setMetric} />
      <Segmented
        label="Scale"
        options={[
          ["linear", "Linear"],
          ["log", "Log"],
        ]}
        value={isLog ? "log" : "linear"}
        onChange={setScale}
      />
    </>
  );
}

/** A ref for an element, and whether it has been in view. */
function useSeen() {
  const ref = useRef<HTMLDivElement>(null);
  const [isSeen, setSeen] = useState(false);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => entries.some((one) => one.isIntersecting) && setSeen(true),
    );
    observer.observe(ref.current!);
    return () => observer.disconnect();
  }, []);
  return [ref, isSeen] as const;
}

export function LearningCurves({ view, metric }: { view: View; metric: Metric }) {
  const { standings, brushed, brushesKey } = view;
  const [ref, isSeen] = useSeen();
  const [extent, setExtent] = useQuery("curves");
  const isAll = extent === "all";
  const running = view.unfinished.filter((trial) => trial.state === "running" && view.admits(trial));
  const trials = useMemo(
    () => [...brushed.slice(0, 1), ...running, ...brushed.slice(1, isAll ? undefined : FIRST_CURVES)],
    [brushed, running.map(({ id }) => id).join(), isAll],
  );

  const all = format.count(brushed.length + running.length);
  const note = brushed.length > FIRST_CURVES && (
    <>
      {isAll ? `All ${all}` : `The best ${FIRST_CURVES}`} ·{" "}
      <button class="link" onClick={() => setExtent(isAll ? "" : "all")}>
        {isAll ? `Show the best ${FIRST_CURVES}` : `Show all ${all}`}
      </button>
    </>
  );
  return (
    <Panel title="Learning curves" note={note} tools={metric.metric && <MetricTools {...metric} />}>
      <div ref={ref} class="curves">
        {!metric.metric ? (
          <Empty title="No metric has been reported">
            A trial reports one by printing a line such as <code>epoch=3 val_acc=0.91</code>.
          </Empty>
        ) : (
          isSeen && (
            <CurveChart
              metric={metric.metric}
              isLog={metric.isLog}
              trials={trials}
              points={isAll ? POINTS.all : POINTS.first}
              choice={`${isAll} ${brushesKey}`}
              lookOf={(trial) => lookOf(trial, standings, trials.length)}
              legend={legendOf(trials, standings)}
              dimensions={view.dimensions}
            />
          )
        )}
      </div>
    </Panel>
  );
}
