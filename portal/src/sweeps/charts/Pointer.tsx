import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { jobHref } from "../../router";
import { StateBadge } from "../../ui/Badge";
import type { Trial } from "../board";
import { type Frame, type Mark, nearest, pathsOf, type Pointed, xPixel, yPixel } from "./marks";

const KEY_MOVES: Record<string, number> = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

export interface PointerProps {
  /** Says what the chart shows, for those who cannot see it. */
  label: string;
  marks: Mark[];
  frame: Frame;
  /** What to tell of a trial, at one of its mark's points. */
  tell: (trial: Trial, at: number) => [name: string, value: ComponentChildren][];
}

/** Lies over a chart. It names the trial that the mouse or the arrow keys are on, and opens it. */
export function Pointer({ label, marks, frame, tell }: PointerProps) {
  const [pointed, setPointed] = useState<Pointed | null>(null);
  const mark = pointed && marks.find(({ trial }) => trial?.id === pointed.trial.id);
  const point = mark?.points[pointed!.at];
  const open = (target: Pointed | null) => target && (location.hash = jobHref(target.trial.id));

  function under(event: MouseEvent) {
    const { left, top } = (event.currentTarget as Element).getBoundingClientRect();
    return nearest(marks, frame, event.clientX - left, event.clientY - top);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Enter") return open(pointed);
    if (event.key === "Escape") return setPointed(null);
    const move = KEY_MOVES[event.key];
    if (!move) return;
    event.preventDefault();
    const choices = marks.filter(({ trial, points }) => trial && points.some(Boolean));
    const next = choices[mark ? choices.indexOf(mark) + move : 0];
    if (next) setPointed({ trial: next.trial!, at: next.points.map(Boolean).lastIndexOf(true) });
  }

  const paths = mark && pathsOf(mark, frame);
  const [x, y] = point ? [xPixel(frame, point[0]), yPixel(frame, point[1])] : [0, 0];
  return (
    <>
      <svg
        class={point ? "pointer pointing" : "pointer"}
        role="application"
        aria-label={label}
        aria-description="The arrow keys go through the trials, and Enter opens one."
        tabindex={0}
        onPointerMove={(event) => setPointed(under(event))}
        onPointerLeave={() => setPointed(null)}
        onBlur={() => setPointed(null)}
        onClick={(event) => open(under(event))}
        onKeyDown={onKeyDown}
      >
        {paths && point && (
          <>
            <path class="halo" d={paths.line} />
            <path d={paths.line} />
            <circle cx={x} cy={y} r={4.5} style={{ fill: `var(${mark.look.color})` }} />
          </>
        )}
      </svg>
      <div aria-live="polite">
        {mark?.trial && point && (
          <div
            class="tip trial-tip"
            role="tooltip"
            style={x < frame.width / 2 ? { left: `${x + 16}px` } : { right: `${frame.width - x + 16}px` }}
          >
            <span class="row">
              <b>Job {mark.trial.id}</b> <StateBadge state={mark.trial.state} />
            </span>
            {tell(mark.trial, pointed!.at).map(([name, value]) => (
              <span class="pair">
                <span class="muted clip">{name}</span> <span class="clip">{value}</span>
              </span>
            ))}
          </div>
        )}
      </div>
    </>
  );
}
