// What the list and a sweep's own page both say of a sweep.

import type { JobState, Sweep } from "../api/types";
import * as format from "../format";
import { STATE_TONES } from "../ui/Badge";

/** In the order in which they fill a sweep's bar. */
export const STATES: JobState[] = ["succeeded", "pruned", "failed", "cancelled", "running", "waiting"];

export const isLive = ({ state }: Sweep) => state === "running" || state === "paused";

export const drawnCount = ({ counts }: Sweep) => STATES.reduce((sum, state) => sum + (counts[state] ?? 0), 0);

export const endedCount = (sweep: Sweep) =>
  drawnCount(sweep) - (sweep.counts.running ?? 0) - (sweep.counts.waiting ?? 0);

/** What follows the count of ended trials. The budget may have been set below that. */
export const budgetText = (ended: number, budget: number) =>
  ended > budget
    ? `trials, past a budget of ${format.count(budget)}`
    : `of ${format.plural(budget, "trial")}`;

/** `0.93`, or with repeats `0.93 ± 0.01`. */
export function bestText({ best, best_point }: Sweep, objective: string): string {
  const deviation = best_point?.deviations?.[objective];
  const value = format.number((best_point ?? best)?.objectives?.[objective], 5);
  return deviation == null ? value : `${value} ± ${format.number(deviation, 2)}`;
}

/** The budget, filled with the trials in the colours of their states. */
export function TrialBar({ sweep }: { sweep: Sweep }) {
  const total = Math.max(sweep.trials ?? 0, drawnCount(sweep));
  return (
    <div
      class="progress trial-bar"
      role="progressbar"
      aria-label="Trials that have ended"
      aria-valuemax={total}
      aria-valuenow={sweep.trials === null ? undefined : endedCount(sweep)}
    >
      {STATES.filter((state) => sweep.counts[state]).map((state) => (
        <div
          key={state}
          data-tone={STATE_TONES[state]}
          style={{ width: `${(100 * sweep.counts[state]!) / total}%` }}
        />
      ))}
    </div>
  );
}
