import { useMemo } from "preact/hooks";
import * as format from "../format";
import { Empty, Notice } from "../ui/Panel";
import type { Trial } from "./board";
import type { Look, Mark } from "./charts/marks";
import { place, rounded, scaleOver } from "./charts/scale";
import { TrialChart } from "./charts/TrialChart";
import { type Curves, useCurves, type Wanted } from "./curves";
import type { Dimension } from "./dimensions";
import { valuesOf } from "./view";

interface CurveChartProps extends Wanted {
  isLog: boolean;
  lookOf: (trial: Trial) => Look;
  legend: [string, Look][];
  dimensions: Dimension[];
  height?: number;
}

function chartOf({ trials, isLog, lookOf }: CurveChartProps, curves: Curves) {
  const drawn = trials.flatMap((trial) => {
    const curve = curves.get(trial.id)?.curve;
    return curve && trial.state !== "waiting" ? [{ trial, ...curve }] : [];
  });
  const x = scaleOver(drawn.flatMap(({ steps }) => [steps[0] ?? null, steps.at(-1) ?? null]));
  const values = drawn.flatMap(({ values }) => values);
  const y = rounded(scaleOver(values, isLog));
  const marks = drawn.map(({ trial, steps, values }): Mark => ({
    trial,
    look: lookOf(trial),
    points: values.map((value, at) =>
      value === null || (isLog && value <= 0) ? null : [place(x, steps[at]!), place(y, value)],
    ),
  }));
  const isWhole = drawn.every(({ steps }) => steps.every(Number.isInteger));
  return {
    x: { scale: x, isWhole, name: "step" },
    y: { scale: y },
    marks: marks.filter(({ points }) => points.some(Boolean)),
  };
}

/** One metric of some trials, the first of them on top. It fetches their curves itself. */
export function CurveChart(props: CurveChartProps) {
  const { metric, trials, isLog, legend, dimensions, height } = props;
  const { curves, isLoading, error } = useCurves(props);
  const { x, y, marks } = useMemo(() => chartOf(props, curves), [trials, isLog, curves]);

  function tell(trial: Trial, at: number): [string, string][] {
    const { steps, values } = curves.get(trial.id)!.curve!;
    const parameters = valuesOf(
      trial,
      dimensions.filter(({ goal }) => !goal),
    );
    return [[metric, format.number(values[at])], ["step", format.number(steps[at], 6)], ...parameters];
  }

  return (
    <div class="curves" aria-busy={isLoading}>
      {error && isLoading && <Notice tone="warn">{error.message}</Notice>}
      {marks.length > 0 ? (
        <TrialChart
          label={`${metric} of ${format.plural(marks.length, "trial")}`}
          {...{ x, y, marks, legend, tell, height }}
        />
      ) : isLoading ? (
        <Empty title="Loading curves…" />
      ) : (
        <Empty title="No curve to draw">
          {trials.length > 0
            ? `None of these trials has reported a ${isLog ? "positive" : "finite"} ${metric}.`
            : "No trial has started, or none lies in the brushes."}
        </Empty>
      )}
    </div>
  );
}
