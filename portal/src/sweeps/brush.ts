// A brush keeps the trials that lie in one stretch of an axis. It is stated in values, not in places,
// so that it means the same after the axis has grown, and in a link.

import * as format from "../format";
import type { Trial } from "./board";
import { place, valueAt } from "./charts/scale";
import { type Dimension, labelOf, MISSING, placeLabel } from "./dimensions";

/** Two numbers for a range, or the labels of choices. A null admits trials without a value. */
export type Brush = (number | string | null)[];

/** By a dimension's key. */
export type Brushes = Map<string, Brush>;

/** The lower and the upper place on an axis. */
export type Span = [number, number];

/** How many presses of a key cross a range. */
const KEY_STEPS = 20;

function parse(text: string | null): Brush | null {
  try {
    const brush: unknown = JSON.parse(text ?? "");
    const isPart = (part: unknown) => part === null || typeof part === "string" || Number.isFinite(part);
    return Array.isArray(brush) && brush.every(isPart) ? brush : null;
  } catch {
    return null;
  }
}

/** Those of a link's query, such as `params.lr=[0.001,0.01]`. What cannot be read is passed over. */
export function brushesIn(query: URLSearchParams, dimensions: Dimension[]): Brushes {
  const brushes: Brushes = new Map();
  for (const { key } of dimensions) {
    const brush = parse(query.get(key));
    if (brush) brushes.set(key, brush);
  }
  return brushes;
}

function rangeOf(brush: Brush): Span | null {
  const [low, high] = brush.filter((part) => typeof part === "number");
  return low === undefined || high === undefined ? null : [low, high];
}

/** Tells whether a trial lies in every brush. */
export function admitting(brushes: Brushes, dimensions: Dimension[]): (trial: Trial) => boolean {
  const tests = dimensions.flatMap(({ key, of }) => {
    const brush = brushes.get(key);
    if (!brush) return [];
    const range = rangeOf(brush);
    return (trial: Trial) => {
      const value = of(trial);
      if (value === null) return brush.includes(null);
      if (!range) return brush.includes(labelOf(value));
      return typeof value === "number" && range[0] <= value && value <= range[1];
    };
  });
  return (trial) => tests.every((test) => test(trial));
}

/** The brush that holds what lies within `span`, or null if nothing can. */
export function brushOver(dimension: Dimension, [from, to]: Span): Brush | null {
  const brush: Brush = [];
  if ("labels" in dimension) {
    const isInside = (at: number) => from <= at && at <= to;
    brush.push(...dimension.labels.filter((_, at) => isInside(placeLabel(dimension, at))));
  } else if (to >= 0) {
    const ends = [from, to].map((at) => valueAt(dimension.scale, at));
    brush.push(...(dimension.isWhole ? ends.map(Math.round) : ends));
  }
  if (dimension.hasMissing && from < MISSING / 2) brush.push(null);
  return brush.length > 0 ? brush : null;
}

/** The places at which the end of a brush can rest when keys move it, from the lowest. */
export function stopsOf(dimension: Dimension): number[] {
  const missing = dimension.hasMissing ? [MISSING] : [];
  if ("labels" in dimension)
    return [...missing, ...dimension.labels.map((_, at) => placeLabel(dimension, at))];
  const { scale, isWhole } = dimension;
  const even = Array.from({ length: KEY_STEPS + 1 }, (_, step) => step / KEY_STEPS);
  const rounded = (at: number) => place(scale, Math.round(valueAt(scale, at)));
  return [...missing, ...(isWhole ? new Set(even.map(rounded)) : even)];
}

/** Where a brush lies. Without one, or with one that holds nothing there, the whole axis. */
export function spanOf(dimension: Dimension, brush: Brush = []): Span {
  const places = brush.includes(null) && dimension.hasMissing ? [MISSING] : [];
  if ("labels" in dimension) {
    dimension.labels.forEach((label, at) => brush.includes(label) && places.push(placeLabel(dimension, at)));
  } else {
    const within = (value: number) => Math.min(Math.max(value, dimension.scale.low), dimension.scale.high);
    places.push(...(rangeOf(brush) ?? []).map((value) => place(dimension.scale, within(value))));
  }
  const all = places.length > 0 ? places : stopsOf(dimension);
  return [all[0] ?? 0, all.at(-1) ?? 1];
}

/** `0.001 to 0.01`, `adam, sgd, none` */
export function brushText(brush: Brush): string {
  const range = rangeOf(brush)?.map((end) => format.number(end, 6));
  const parts = range ? [[...new Set(range)].join(" to ")] : brush.filter((part) => part !== null);
  return [...parts, ...(brush.includes(null) ? ["none"] : [])].join(", ");
}
