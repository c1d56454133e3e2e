import { useRef } from "preact/hooks";
import { type Brush, brushOver, brushText, type Span, spanOf, stopsOf } from "./brush";
import { type Frame, yPixel } from "./charts/marks";
import { type Dimension, MISSING, ticksAlong } from "./dimensions";

/** A press that moves less than this, in parts of the axis, is a click. */
const CLICK = 0.015;

/** How far a brush reaches past its ends, in pixels, so that one on a single choice has some height. */
const OVERHANG = 5;

const KEY_MOVES: Record<string, number> = {
  ArrowUp: 1,
  ArrowRight: 1,
  ArrowDown: -1,
  ArrowLeft: -1,
  PageUp: 5,
  PageDown: -5,
};

interface BrushAxisProps {
  dimension: Dimension;
  frame: Frame;
  /** Its place across, and the width that it has for its labels, in pixels. */
  x: number;
  room: number;
  brush: Brush | undefined;
  /** While the pointer is down, `isFinal` is false. */
  onBrush: (brush: Brush | null, isFinal: boolean) => void;
}

/** An axis. Dragging along it makes or moves a brush, and a click clears it. Each end is also a slider. */
export function BrushAxis({ dimension, frame, x, room, brush, onBrush }: BrushAxisProps) {
  const { name, goal, hasMissing } = dimension;
  const lowest = hasMissing ? MISSING : 0;
  const span = spanOf(dimension, brush);
  const stops = stopsOf(dimension);
  const press = useRef<{ at: number; held: Span | null; isDrag: boolean } | null>(null);
  const top = (at: number) => `${yPixel(frame, at)}px`;
  const stopAt = (at: number) =>
    stops.reduce((best, stop, n) => (Math.abs(stop - at) < Math.abs(stops[best]! - at) ? n : best), 0);

  function placeOf(event: PointerEvent) {
    const y = event.clientY - (event.currentTarget as Element).parentElement!.getBoundingClientRect().top;
    return (y - frame.bottom) / (frame.top - frame.bottom);
  }

  function onPointerDown(event: PointerEvent) {
    if (event.button !== 0) return;
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    const at = placeOf(event);
    press.current = { at, held: brush && span[0] < at && at < span[1] ? span : null, isDrag: false };
  }

  function onPointer(event: PointerEvent) {
    if (!press.current) return;
    const { at: from, held } = press.current;
    const to = placeOf(event);
    const isDrag = (press.current.isDrag ||= Math.abs(to - from) > CLICK);
    const isFinal = event.type !== "pointermove";
    if (isFinal) press.current = null;
    if (isDrag && held) {
      const shift = Math.min(Math.max(to - from, lowest - held[0]), 1 - held[1]);
      const moved = (end: number) => ("labels" in dimension ? stops[stopAt(end + shift)]! : end + shift);
      onBrush(brushOver(dimension, [moved(held[0]), moved(held[1])]), isFinal);
    } else if (isDrag) {
      onBrush(brushOver(dimension, [Math.min(from, to), Math.max(from, to)]), isFinal);
    } else if (isFinal) {
      const stop = stops[stopAt(to)] ?? 0;
      const isChoice = !brush && ("labels" in dimension || stop === MISSING);
      onBrush(isChoice ? brushOver(dimension, [stop, stop]) : null, true);
    }
  }

  function onKeyDown(event: KeyboardEvent, end: 0 | 1) {
    if (["Escape", "Delete", "Backspace"].includes(event.key)) return onBrush(null, true);
    const move = KEY_MOVES[event.key] ?? { Home: -stops.length, End: stops.length }[event.key];
    if (!move) return;
    event.preventDefault();
    const at = stops[Math.min(Math.max(stopAt(span[end]) + move, 0), stops.length - 1)] ?? 0;
    const next: Span = end ? [span[0], Math.max(at, span[0])] : [Math.min(at, span[1]), span[1]];
    onBrush(next[0] === stops[0] && next[1] === stops.at(-1) ? null : brushOver(dimension, next), true);
  }

  const stretch = (from: number, to: number, overhang: number) => ({
    top: `${yPixel(frame, to) - overhang}px`,
    height: `${yPixel(frame, from) - yPixel(frame, to) + 2 * overhang}px`,
  });
  return (
    <div
      class={brush ? "axis brushed" : "axis"}
      role="group"
      aria-label={name}
      style={{ left: `${x}px`, "--room": `${room}px` }}
    >
      <span class={goal ? "name objective clip" : "name clip"} title={name}>
        {name}
      </span>
      <div class="rule" style={stretch(0, 1, 0)} />
      {brush && <div class="brush" style={stretch(...span, OVERHANG)} />}
      {ticksAlong(dimension).map(({ at, label }) => (
        <span class="tick clip" aria-hidden style={{ top: top(at) }}>
          {label}
        </span>
      ))}
      <div
        class="grip"
        style={stretch(lowest, 1, 2 * OVERHANG)}
        onPointerDown={onPointerDown}
        onPointerMove={onPointer}
        onPointerUp={onPointer}
        onPointerCancel={onPointer}
      />
      {([1, 0] as const).map((end) => (
        <div
          class={end ? "end upper" : "end lower"}
          role="slider"
          tabIndex={0}
          aria-label={`${name}, ${end ? "upper" : "lower"} end`}
          aria-orientation="vertical"
          aria-valuemin={0}
          aria-valuemax={stops.length - 1}
          aria-valuenow={stopAt(span[end])}
          aria-valuetext={brush ? brushText(brush) : "all"}
          style={{ top: top(span[end]) }}
          onKeyDown={(event) => onKeyDown(event, end)}
        />
      ))}
    </div>
  );
}
