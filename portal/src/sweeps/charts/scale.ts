// Numeric scales, which put values between 0 and 1, and choose round numbers to label.

import * as format from "../../format";

export interface Tick {
  at: number;
  label: string;
}

export interface Scale {
  low: number;
  high: number;
  log: boolean;
}

/** The least scale that holds every value that it can show: on a logarithmic one, those above zero. */
export function scaleOver(values: Iterable<number | null>, log = false): Scale {
  let low = Infinity;
  let high = -Infinity;
  for (const value of values) {
    if (value === null || (log && value <= 0)) continue;
    low = Math.min(low, value);
    high = Math.max(high, value);
  }
  return low <= high ? { low, high, log } : { low: 1, high: 1, log };
}

// Halves, since the distance between two finite numbers may itself not be finite.
const warp = (scale: Scale, value: number) => (scale.log ? Math.log10(value) : value / 2);

/** 0 at `low` and 1 at `high`. The one value of a scale with no extent lies in the middle. */
export function place(scale: Scale, value: number): number {
  const low = warp(scale, scale.low);
  const extent = warp(scale, scale.high) - low;
  return extent > 0 ? (warp(scale, value) - low) / extent : 0.5;
}

/** The inverse of `place`, with no more digits than tell neighbouring pixels apart. */
export function valueAt(scale: Scale, at: number): number {
  if (at <= 0 || scale.low === scale.high) return scale.low;
  if (at >= 1) return scale.high;
  const exact = (at: number) =>
    scale.log ? scale.low ** (1 - at) * scale.high ** at : scale.low * (1 - at) + scale.high * at;
  const value = exact(at);
  const digits = Math.ceil(Math.log10(Math.abs(value / (exact(at + 0.002) - value)))) + 1;
  return Number(value.toPrecision(Math.min(Math.max(digits || 1, 1), 15)));
}

/** The round distance that divides a scale into at most `count` parts. */
function stepOf({ low, high }: Scale, count: number): number {
  const rough = high / count - low / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  return unit * ([1, 2, 5].find((factor) => factor * unit >= rough) ?? 10);
}

/** A linear scale, widened to end on round values. */
export function rounded(scale: Scale): Scale {
  const step = stepOf(scale, 10);
  const [low, high] = [Math.floor(scale.low / step) * step, Math.ceil(scale.high / step) * step];
  return !scale.log && Number.isFinite(high - low) ? { low, high, log: false } : scale;
}

function roundValues(scale: Scale, count: number, isWhole: boolean): number[] {
  const { low, high, log } = scale;
  if (log && high / low >= 100) {
    const powers = { low: Math.log10(low), high: Math.log10(high), log: false };
    return roundValues(powers, count, true).map((power) => Number(`1e${power}`));
  }
  if (log && high / low >= 10) {
    const power = Math.floor(Math.log10(low));
    const values = [1, 2, 5, 10, 20, 50, 100, 200, 500].map((factor) => Number(`${factor}e${power}`));
    return values.filter((value) => low <= value && value <= high);
  }
  const step = Math.max(stepOf(scale, count), isWhole ? 1 : 0);
  const first = Math.ceil(low / step - 1e-9);
  const values = Array.from({ length: count + 1 }, (_, at) => Number(((first + at) * step).toPrecision(12)));
  const inside = values.filter((value) => value <= high + step * 1e-9);
  return [...new Set(inside.length > 1 ? inside : [low, high])];
}

/** Round values within the scale, at most one more than `count`. With `isWhole`, only integers. */
export function ticksOf(scale: Scale, count: number, isWhole = false): Tick[] {
  let below = -Infinity;
  return roundValues(scale, count, isWhole)
    .map((value) => ({ at: place(scale, value), label: format.number(value, 8) }))
    .filter(({ at }) => {
      // Even steps crowd together at the top of a logarithmic scale.
      const hasRoom = at - below > 0.5 / count;
      if (hasRoom) below = at;
      return hasRoom;
    });
}
