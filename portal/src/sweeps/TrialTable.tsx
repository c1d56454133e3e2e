import { useNow } from "../api/live";
import * as format from "../format";
import { jobHref, useQuery } from "../router";
import { Badge, StateBadge } from "../ui/Badge";
import { Segmented } from "../ui/Controls";
import { Empty, Panel } from "../ui/Panel";
import { type Column, Table } from "../ui/Table";
import { hasEnded, type Trial } from "./board";
import type { Dimension } from "./dimensions";
import { BrushChips } from "./Parallel";
import { STATES } from "./progress";
import { MAX_SELECTED, useSelection } from "./selection";
import type { View } from "./view";

function Status({ trial, isOnFront }: { trial: Trial; isOnFront: boolean }) {
  return (
    <span class="trial-status">
      <StateBadge state={trial.state} />
      {trial.verdict && <span class="small bad">{trial.verdict}</span>}
      {trial.feasible === false && <Badge tone="warn">infeasible</Badge>}
      {isOnFront && <Badge tone="info">front</Badge>}
    </span>
  );
}

function dimensionColumn({ key, name, goal, of }: Dimension, isFirstObjective: boolean): Column<Trial> {
  function cell(trial: Trial) {
    const value = of(trial);
    if (value === null && isFirstObjective && hasEnded(trial))
      return <span class="small muted">no usable result</span>;
    const text = goal ? format.number(value as number | null, 5) : format.value(value);
    const tone = value === null || (goal && !hasEnded(trial)) ? "muted" : goal ? "result" : "";
    return (
      <span class={`cell clip ${tone}`} title={text}>
        {text}
      </span>
    );
  }
  function sortBy(trial: Trial) {
    const value = of(trial);
    return value === null || typeof value === "number" ? value : format.value(value);
  }
  const title = <span class="cell clip">{name}</span>;
  return { key, title, cell, sortBy, descending: goal === "maximize" };
}

export function TrialTable({ view }: { view: View }) {
  const { sweep, standings, dimensions, brushed } = view;
  const [sort, setSort] = useQuery("sort", "rank");
  const [state, setState] = useQuery("state", "all");
  const [selected, select] = useSelection();
  const now = useNow();
  const admitted = [...view.unfinished.filter(view.admits), ...brushed];
  const rows = admitted.filter((trial) => state === "all" || trial.state === state);
  const total = standings.ended.length + view.unfinished.length;
  const secondsOf = ({ from, to }: Trial) => (from === null ? null : (to ?? now) - from);

  function checkbox({ id }: Trial) {
    const isSelected = selected.includes(id);
    return (
      <input
        type="checkbox"
        aria-label={`Compare job ${id}`}
        checked={isSelected}
        disabled={!isSelected && selected.length >= MAX_SELECTED}
        onChange={() => select(isSelected ? selected.filter((other) => other !== id) : [...selected, id])}
      />
    );
  }

  const rankOf = ({ id }: Trial) => standings.ranks.get(id);
  const columns: Column<Trial>[] = [
    { key: "compare", title: <span class="unseen">Compare</span>, cell: checkbox, class: "snug" },
    {
      key: "rank",
      title: "Rank",
      cell: (trial) => format.count(rankOf(trial)),
      sortBy: rankOf,
      class: "snug muted",
    },
    {
      key: "id",
      title: "Job",
      cell: ({ id }) => <a href={jobHref(id)}>{id}</a>,
      sortBy: ({ id }) => id,
      class: "snug",
    },
    ...dimensions.filter(({ goal }) => goal).map((objective, at) => dimensionColumn(objective, at === 0)),
    {
      key: "state",
      title: "State",
      cell: (trial) => <Status trial={trial} isOnFront={standings.front.has(trial.id)} />,
      sortBy: (trial) => `${trial.state} ${trial.verdict}`,
    },

    ...dimensions.filter(({ goal }) => !goal).map((parameter) => dimensionColumn(parameter, false)),
    {
      key: "vram",
      title: "Peak memory",
      cell: (trial) => format.bytes(trial.peak_vram_bytes),
      sortBy: (trial) => trial.peak_vram_bytes,
      descending: true,
      class: "number optional muted",
    },
    {
      key: "time",
      title: "Time",
      cell: (trial) => format.duration(secondsOf(trial)),
      sortBy: secondsOf,
      descending: true,
      class: "number optional muted",
    },
  ];
  const hasMemory = admitted.some((trial) => trial.peak_vram_bytes);
  const isShown = ({ key }: Column<Trial>) =>
    (key !== "vram" || hasMemory) && (key !== "rank" || sweep.metric);

  const states = STATES.filter((one) => one === state || sweep.counts[one]);
  const tools = (
    <>
      <BrushChips view={view} />
      {(states.length > 1 || state !== "all") && (
        <Segmented
          label="State"
          options={["all", ...states].map((one) => [one, one])}
          value={state}
          onChange={setState}
        />
      )}
    </>
  );
  const note =
    rows.length < total ? `${format.count(rows.length)} of ${format.count(total)}` : format.count(total);
  return (
    <Panel title="Trials" note={note} tools={tools} class="trials" flush>
      {rows.length === 0 ? (
        <Empty title="No trial matches">Clear a brush, or choose another state.</Empty>
      ) : (
        <Table
          label="Trials"
          columns={columns.filter(isShown)}
          rows={rows}
          rowKey={({ id }) => id}
          rowClass={({ id }) => (selected.includes(id) ? "selected" : undefined)}
          sort={sort}
          onSort={setSort}
        />
      )}
    </Panel>
  );
}
