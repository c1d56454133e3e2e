// Trials' learning curves, fetched when a chart asks for them. That of an ended trial is fetched once.

import { useRef, useState } from "preact/hooks";
import { get } from "../api/client";
import { useRefresh } from "../api/refresh";
import type { Curve } from "../api/types";
import { hasEnded, type Trial } from "./board";

/** The daemon reads every report of a batch before it answers, so small ones show the best trials sooner. */
const BATCH = 50;
const REFRESH_MS = 2000;

/** A chart draws all of its curves anew, so until the last batch it waits for them to grow this much. */
const GROWTH = 1.3;

interface Held {
  /** Absent if the trial did not report the metric. */
  curve?: Curve;
  /** When its trial ended. One that has run again since has another curve. */
  endedAt: number | null | undefined;
}

/** By job id. */
export type Curves = ReadonlyMap<number, Held>;

const NO_CURVES: Curves = new Map();

export interface Wanted {
  metric: string;
  /** In the order in which to fetch them. */
  trials: Trial[];
  /** The most that a curve may have. */
  points: number;
  /** Stands for the user's choice of trials. A new one is served at once, and not with the next refresh. */
  choice: string;
}

export function useCurves({ metric, trials, points, choice }: Wanted) {
  const byMetric = useRef(new Map<string, Curves>()).current;
  const [, setLatest] = useState<Curves>();
  const held = () => byMetric.get(metric) ?? NO_CURVES;
  const isDue = (trial: Trial) =>
    hasEnded(trial) ? held().get(trial.id)?.endedAt !== trial.to : trial.state === "running";

  async function load(signal: AbortSignal) {
    const due = trials.filter(isDue);
    const curves = new Map(held());
    for (let from = 0; from < due.length; from += BATCH) {
      const batch = due.slice(from, from + BATCH);
      const query = { jobs: batch.map(({ id }) => id).join(), metric, points };
      const answer = await get<{ curves: (Curve & { job: number })[] }>("curves", query, signal);
      for (const trial of batch) {
        const curve = answer.curves.find(({ job }) => job === trial.id);
        curves.set(trial.id, { curve, endedAt: hasEnded(trial) ? trial.to : undefined });
      }
      if (from + BATCH < due.length && curves.size < GROWTH * held().size) continue;
      byMetric.set(metric, new Map(curves));
      setLatest(held());
    }
  }

  const { error } = useRefresh(`${metric} ${choice}`, load, REFRESH_MS);
  const curves = held();
  // Trials may start faster than refreshes come, so one that runs counts only until the first answer.
  const isAwaited = (trial: Trial) => hasEnded(trial) || (trial.state === "running" && curves.size === 0);
  const isLoading = trials.some((trial) => isAwaited(trial) && !curves.has(trial.id));
  return { curves, isLoading, error };
}
