// A sweep's trials in brief, kept current by asking only for what changed.

import { get } from "../api/client";
import { type Refreshed, useRefresh } from "../api/refresh";
import type { JobState, Sweep } from "../api/types";
import { drawnCount } from "./progress";

/** Each trial that ends has the charts drawn anew, so a large sweep is followed at a slower pace. */
const refreshMs = (sweep: Sweep) => Math.min(Math.max(1000, drawnCount(sweep)), 5000);

export interface Parameter {
  name: string;
  log: boolean;
  ranged: boolean;
  low: number | null;
  high: number | null;
  choices: unknown[];
}

export interface Trial {
  id: number;
  trial: number;
  state: JobState;
  verdict: string | null;
  /** In the order of the board's parameters, but perhaps fewer. */
  values: unknown[];
  /** In the order of the sweep's objectives. */
  objectives: (number | null)[];
  feasible: boolean | null;
  peak_vram_bytes: number | null;
  from: number | null;
  to: number | null;
}

interface Answer {
  revision: number;
  parameters: Parameter[];
  trials: Trial[];
  ranking?: number[];
  front?: number[] | null;
  gpu_seconds: { spent: number; saved_by_stopping: number | null; saved_by_sharing: number | null };
}

/** What changes only when a trial ends or runs again. Until then it is one object, and charts rest. */
export interface Standings {
  parameters: Parameter[];
  /** Best first, then those with no rank by their ids. */
  ended: Trial[];
  /** By job id, from 1. */
  ranks: Map<number, number>;
  front: Set<number>;
}

export interface Board extends Pick<Answer, "revision" | "gpu_seconds"> {
  standings: Standings;
  unfinished: Trial[];
  /** The sweep as it stood when this was asked for. */
  sweep: Sweep;
}

export const hasEnded = ({ state }: Trial) => state !== "waiting" && state !== "running";

/** Its first objective, if it has ended with one. */
export const resultOf = (trial: Trial) => (hasEnded(trial) ? (trial.objectives[0] ?? null) : null);

function standingsAfter(old: Standings | undefined, answer: Answer): Standings {
  const told = new Set(answer.trials.map(({ id }) => id));
  const kept = old?.ended.filter(({ id }) => !told.has(id)) ?? [];
  const fresh = answer.trials.filter(hasEnded);
  const isSameSpace = JSON.stringify(old?.parameters) === JSON.stringify(answer.parameters);
  if (old && isSameSpace && kept.length === old.ended.length && fresh.length === 0) return old;

  const ended = [...kept, ...fresh];
  const ids = new Set(ended.map(({ id }) => id));
  // A trial that runs again leaves the ranking, which is not sent anew until something ends.
  const ranking = (answer.ranking ?? [...(old?.ranks.keys() ?? [])]).filter((id) => ids.has(id));
  const ranks = new Map(ranking.map((id, at) => [id, at + 1]));
  const rankOf = ({ id }: Trial) => ranks.get(id) ?? ranks.size + 1;
  return {
    parameters: answer.parameters,
    ended: ended.sort((a, b) => rankOf(a) - rankOf(b) || a.id - b.id),
    ranks,
    front: new Set(answer.front === undefined ? old?.front : answer.front),
  };
}

async function loadBoard(sweep: Sweep, signal: AbortSignal, old: Board | undefined): Promise<Board> {
  if (old?.sweep === sweep && sweep.state !== "running" && !sweep.counts.running) return old;
  const answer = await get<Answer>(`sweeps/${sweep.id}/board`, { since: old?.revision }, signal);
  // Values are known by their place, so those of another space would stand under the wrong names.
  if (old?.standings.parameters.some(({ name }, at) => name !== answer.parameters[at]?.name))
    return loadBoard(sweep, signal, undefined);
  return {
    sweep,
    revision: answer.revision,
    gpu_seconds: answer.gpu_seconds,
    standings: standingsAfter(old?.standings, answer),
    unfinished: answer.trials.filter((trial) => !hasEnded(trial)),
  };
}

export const useBoard = (sweep: Sweep): Refreshed<Board> =>
  useRefresh<Board>(sweep.id, (signal, old) => loadBoard(sweep, signal, old), refreshMs(sweep));
