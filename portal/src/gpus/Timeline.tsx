import "./Timeline.css";

import type { Card } from "../api/types";
import * as format from "../format";
import { jobHref } from "../router";
import { Legend, STATE_TONES } from "../ui/Badge";
import { CLOCK_STEPS } from "../ui/Chart";
import { Panel } from "../ui/Panel";
import { useWidth } from "../ui/width";
import type { Span, Spans } from "./past";

// In pixels.
const MIN_SPAN_WIDTH = 4;
const MIN_LABELLED_WIDTH = 30;
const MIN_MARK_DISTANCE = 90;
/** With more lanes than this, a card's are thin and have no labels. */
const MAX_ROOMY_LANES = 6;

const LEGEND = [
  { label: "running", color: "--accent" },
  { label: "succeeded", color: "--good", isPale: true },
  { label: "pruned", color: "--pruned", isPale: true },
  { label: "failed", color: "--bad" },
  { label: "cancelled", color: "--faint", isPale: true },
];

/** Each span goes to the first lane that is free when it starts. */
function lanesOf(spans: Span[]): Span[][] {
  const lanes: Span[][] = [];
  for (const span of spans) {
    const free = lanes.find((lane) => (lane.at(-1)!.to ?? Infinity) <= span.from);
    if (free) free.push(span);
    else lanes.push([span]);
  }
  return lanes;
}

function Lane({ spans, x, now }: { spans: Span[]; x: (time: number) => number; now: number }) {
  let drawnTo = -Infinity;
  return (
    <div class="lane">
      {spans.map((span) => {
        const [left, right] = [Math.max(x(span.from), 0), x(span.to ?? now)];
        const { state } = span;
        // Thousands of short trials would be drawn on the same few pixels.
        if (right < 0 || (right < drawnTo && state !== "failed")) return null;
        const width = Math.max(right - left, MIN_SPAN_WIDTH);
        drawnTo = left + width;
        const label = `Job ${span.job}, ${span.name}: ${span.verdict ?? state}`;
        return (
          <a
            key={`${span.job}.${span.attempt}`}
            href={jobHref(span.job)}
            class={state}
            data-tone={STATE_TONES[state]}
            style={{ left: `${left}px`, width: `${width - 1}px` }}
            tabIndex={width < MIN_LABELLED_WIDTH ? -1 : undefined}
            aria-label={label}
            title={`${label}, ${format.duration((span.to ?? now) - span.from)}`}
          >
            {width >= MIN_LABELLED_WIDTH &&
              `${span.job} ${width > 2.5 * MIN_LABELLED_WIDTH ? span.name : ""}`}
          </a>
        );
      })}
    </div>
  );
}

interface TimelineProps {
  cards: Card[];
  past?: Spans;
  range: [number, number];
}

export function Timeline({ cards, past, range: [from, now] }: TimelineProps) {
  const [axis, width] = useWidth();
  const x = (time: number) => ((time - from) / (now - from)) * width;
  const step = CLOCK_STEPS.find((seconds) => x(from + seconds) >= MIN_MARK_DISTANCE) ?? Infinity;
  const marks: number[] = [];
  for (let mark = Math.ceil(from / step) * step; mark < now; mark += step) marks.push(mark);
  const note = past?.truncated
    ? "the latest jobs only"
    : past?.spans.length === 0 && "no job has held a card in this time";

  return (
    <Panel title="Timeline" note={note} tools={<Legend items={LEGEND} />} class="timeline">
      {cards.map(({ label }) => {
        const lanes = lanesOf(past?.spans.filter(({ gpu_labels }) => gpu_labels.includes(label)) ?? []);
        return (
          <div key={label} class="track" role="group" aria-label={`Jobs on GPU ${label}`}>
            <span class="muted small">GPU {label}</span>
            <div class={lanes.length > MAX_ROOMY_LANES ? "lanes crowded" : "lanes"}>
              {marks.map((mark) => (
                <i style={{ left: `${x(mark)}px` }} />
              ))}
              {lanes.map((spans) => (
                <Lane spans={spans} x={x} now={now} />
              ))}
            </div>
          </div>
        );
      })}
      <div class="track" aria-hidden>
        <div ref={axis} class="marks muted">
          {marks.map(
            (mark) =>
              x(mark) < width - MIN_MARK_DISTANCE / 4 && (
                <span style={{ left: `${x(mark)}px` }}>{format.clock(mark, step < 60)}</span>
              ),
          )}
        </div>
      </div>
    </Panel>
  );
}
