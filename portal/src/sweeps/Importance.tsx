import { get } from "../api/client";
import { useRefresh } from "../api/refresh";
import * as format from "../format";
import { useQuery } from "../router";
import { Progress } from "../ui/Badge";
import { Empty, Notice, Panel } from "../ui/Panel";
import { resultOf, type Standings } from "./board";
import { Choice } from "./Choice";
import type { View } from "./view";

/** With fewer, the daemon gives none. */
const MIN_RESULTS = 16;
const MAX_SHOWN = 10;

/** The daemon fits a forest for each answer. */
const REFRESH_MS = 10_000;

interface Results {
  /** By objective, each parameter's share. */
  importance: Record<string, Record<string, number>>;
  standings: Standings;
}

function Shares({ view: { sweep, standings }, objective }: { view: View; objective: string }) {
  const { data, error } = useRefresh<Results>(
    sweep.id,
    async (signal, old) =>
      old?.standings === standings
        ? old
        : { ...(await get<Results>(`sweeps/${sweep.id}/results`, { top: 0 }, signal)), standings },
    REFRESH_MS,
  );
  if (!data)
    return error ? <Notice tone="warn">{error.message}</Notice> : <Empty title="Weighing the parameters…" />;
  const shares = Object.entries(new Map(Object.entries(data.importance)).get(objective) ?? {});
  if (shares.length === 0)
    return (
      <Empty title="No parameter stands out">
        Only one of them varies, or they do not predict {objective}.
      </Empty>
    );
  return (
    <div class="stack">
      <ol class="importance" aria-label={`Importance for ${objective}`}>
        {shares
          .sort(([, a], [, b]) => b - a)
          .slice(0, MAX_SHOWN)
          .map(([name, share]) => (
            <li key={name}>
              <span class="clip" title={name}>
                {name}
              </span>
              <Progress label={name} value={share} />
              <span class="muted">{format.percent(100 * share)}</span>
            </li>
          ))}
      </ol>
      <p class="small muted">
        Each parameter's share of the result's variance, over the ranges that were tried.
      </p>
    </div>
  );
}

export function Importance({ view }: { view: View }) {
  const names = view.sweep.objectives.map(({ name }) => name);
  const [chosen, choose] = useQuery("importance", names[0]);
  const objective = names.includes(chosen) ? chosen : names[0]!;
  const choice = names.length > 1 && (
    <Choice label="Importance for" options={names} value={objective} onChange={choose} />
  );
  const results = view.standings.ended.filter((trial) => resultOf(trial) !== null).length;
  return (
    <Panel title="Importance" note={!choice && `for ${objective}`} tools={choice}>
      {results < MIN_RESULTS ? (
        <Empty title="Too few results">
          It takes {MIN_RESULTS} to tell which parameters matter, and this sweep has {results}.
        </Empty>
      ) : (
        <Shares view={view} objective={objective} />
      )}
    </Panel>
  );
}
