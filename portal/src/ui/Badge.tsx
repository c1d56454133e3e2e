import "./Badge.css";

import type { ComponentChildren } from "preact";
import type { JobState, SweepState } from "../api/types";

/** `data-tone` gives any element the colours `--tone` and `--tone-soft`. */
export type Tone = "plain" | "info" | "good" | "warn" | "bad" | "pruned";

export type State = JobState | SweepState | "suspended";

export const STATE_TONES: Record<State, Tone> = {
  waiting: "warn",
  paused: "plain",
  running: "info",
  suspended: "plain",
  succeeded: "good",
  finished: "good",
  failed: "bad",
  cancelled: "plain",
  pruned: "pruned",
};

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }) {
  return (
    <span class="badge" data-tone={tone}>
      {children}
    </span>
  );
}

export function StateBadge({ state }: { state: State }) {
  return (
    <span class={`badge state ${state}`} data-tone={STATE_TONES[state]}>
      {state}
    </span>
  );
}

interface ProgressProps {
  label: string;
  /** From 0 to 1. */
  value: number;
  /** A paler stretch after it: what is under way. */
  pending?: number;
  tone?: Tone;
}

export function Progress({ label, value, pending = 0, tone = "info" }: ProgressProps) {
  const width = (part: number) => ({ width: `${100 * Math.min(Math.max(part, 0), 1)}%` });
  return (
    <div
      class="progress"
      data-tone={tone}
      role="progressbar"
      aria-label={label}
      aria-valuenow={Math.round(100 * Math.min(value, 1))}
    >
      <div style={width(value)} />
      <div class="pending" style={width(pending)} />
    </div>
  );
}

/** The square that ties a name to its colour in a chart. `color` is a token. */
export const Swatch = ({ color, isPale }: { color: string; isPale?: boolean }) => (
  <i class={isPale ? "swatch pale" : "swatch"} style={{ background: `var(${color})` }} />
);

export function Legend({ items }: { items: { label: string; color: string; isPale?: boolean }[] }) {
  return (
    <ul class="row legend">
      {items.map(({ label, color, isPale }) => (
        <li key={label}>
          <Swatch color={color} isPale={isPale} /> {label}
        </li>
      ))}
    </ul>
  );
}
