import { useMemo } from "preact/hooks";
import { Empty, Panel } from "../ui/Panel";
import { resultOf } from "./board";
import { legendOf, lookOf, LOOKS } from "./charts/looks";
import type { Mark, Point } from "./charts/marks";
import { place, rounded, scaleOver } from "./charts/scale";
import { TrialChart } from "./charts/TrialChart";
import { objectiveDimension } from "./dimensions";
import { valuesOf, type View } from "./view";

function chartOf({ sweep, standings }: View) {
  const trials = standings.ended.filter((trial) => resultOf(trial) !== null);
  const x = scaleOver([0, ...standings.ended.map(({ trial }) => trial)]);
  const y = rounded(objectiveDimension(sweep, 0, trials).scale);
  const dots = trials.map((trial) => ({
    trial,
    points: [[place(x, trial.trial), place(y, resultOf(trial)!)] as Point],
    look: lookOf(trial, standings, trials.length / 4),
  }));

  const sign = sweep.goal === "maximize" ? 1 : -1;
  const stairs: Point[] = [];
  const ranked = dots.filter(({ trial }) => standings.ranks.has(trial.id));
  for (const [across, up] of ranked.map(({ points }) => points[0]!).sort((a, b) => a[0] - b[0])) {
    const record = stairs.at(-1)?.[1];
    if (record === undefined) stairs.push([across, up]);
    else if (sign * up > sign * record) stairs.push([across, record], [across, up]);
  }
  if (stairs.length > 0) stairs.push([place(x, x.high), stairs.at(-1)![1]]);
  const marks: Mark[] = [{ points: stairs, look: { ...LOOKS.best, width: 1.75 } }, ...dots];
  return { x, y, marks, legend: legendOf(trials, standings) };
}

/** Each result in the order of the trials, and the stairs of the best until then. */
export function BestSoFar({ view }: { view: View }) {
  const { x, y, marks, legend } = useMemo(() => chartOf(view), [view.standings]);
  const { metric } = view.sweep;
  return (
    <Panel title="Best so far" note={metric}>
      {legend.length === 0 ? (
        <Empty title="No result yet">This fills in as trials end with a finite {metric}.</Empty>
      ) : (
        <TrialChart
          label={`${metric} of each trial, and the best so far`}
          x={{ scale: x, isWhole: true, name: "trial" }}
          y={{ scale: y }}
          marks={marks}
          legend={legend}
          tell={(trial) => valuesOf(trial, view.dimensions)}
        />
      )}
    </Panel>
  );
}
