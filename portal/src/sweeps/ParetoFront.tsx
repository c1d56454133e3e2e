import { useMemo } from "preact/hooks";
import * as format from "../format";
import { useQuery } from "../router";
import { Empty, Panel } from "../ui/Panel";
import type { Trial } from "./board";
import { LOOKS } from "./charts/looks";
import type { Look, Mark, Point } from "./charts/marks";
import { rounded } from "./charts/scale";
import { TrialChart } from "./charts/TrialChart";
import { Choice } from "./Choice";
import { objectiveDimension, placeTrial } from "./dimensions";
import { valuesOf, type View } from "./view";

const MEANINGS = {
  "on the front": { ...LOOKS.best, width: 1.5, radius: 4 },
  beaten: LOOKS.succeeded,
  infeasible: LOOKS.infeasible,
} satisfies Record<string, Look>;

/** `across` and `up` are the indices of two objectives. */
function chartOf({ sweep, standings }: View, across: number, up: number) {
  const trials = standings.ended.filter(
    ({ objectives }) => objectives[across] != null && objectives[up] != null,
  );
  const axisOf = (at: number) => {
    const dimension = objectiveDimension(sweep, at, trials);
    return { ...dimension, scale: rounded(dimension.scale) };
  };
  const [x, y] = [axisOf(across), axisOf(up)];
  const pointOf = (trial: Trial): Point => [placeTrial(x, trial), placeTrial(y, trial)];
  const meaningOf = ({ id, feasible }: Trial) =>
    standings.front.has(id) ? "on the front" : feasible === false ? "infeasible" : "beaten";
  const legend = Object.entries(MEANINGS).filter(([text]) =>
    trials.some((trial) => meaningOf(trial) === text),
  );
  const marks = legend.flatMap(([text, look]) =>
    trials
      .filter((trial) => meaningOf(trial) === text)
      .map((trial): Mark => ({ trial, points: [pointOf(trial)], look })),
  );
  const front = trials.filter(({ id }) => standings.front.has(id)).map(pointOf);
  // With more objectives the front is a surface, and a line through its shadow would mean nothing.
  if (sweep.objectives.length === 2 && front.length > 1)
    marks.push({
      points: front.sort((a, b) => a[0] - b[0]),
      look: { ...MEANINGS["on the front"], opacity: 0.5 },
    });
  return { x, y, marks, legend };
}

/** For a sweep with several objectives. */
export function ParetoFront({ view }: { view: View }) {
  const names = view.sweep.objectives.map(({ name }) => name);
  const [xName, setX] = useQuery("x", names[1]);
  const [yName, setY] = useQuery("y", names[0]);
  const [across, up] = [names.includes(xName) ? names.indexOf(xName) : 1, Math.max(names.indexOf(yName), 0)];
  const { x, y, marks, legend } = useMemo(() => chartOf(view, across, up), [view.standings, across, up]);
  const tools = names.length > 2 && (
    <>
      <Choice label="Objective up" options={names} value={y.name} onChange={setY} />
      <Choice label="Objective across" options={names} value={x.name} onChange={setX} />
    </>
  );
  const note = `${format.plural(view.standings.front.size, "trial")} that no other beats`;
  return (
    <Panel
      title="Pareto front"
      note={marks.length > 0 && `${y.name} against ${x.name} · ${note}`}
      tools={tools}
    >
      {marks.length === 0 ? (
        <Empty title="No result yet">This fills in as trials end with a value for each objective.</Empty>
      ) : (
        <TrialChart
          label={`${y.name} against ${x.name}`}
          x={x}
          y={y}
          marks={marks}
          legend={legend}
          height={290}
          tell={(trial) => valuesOf(trial, view.dimensions)}
        />
      )}
    </Panel>
  );
}
