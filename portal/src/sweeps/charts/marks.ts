// A mark is one trial in a chart: a line or a dot. This is their geometry.

import type { Trial } from "../board";

/** Across and up, from 0 to 1. */
export type Point = [x: number, y: number];

export interface Look {
  /** A token, such as `--accent`. */
  color: string;
  opacity: number;
  /** Of a line. */
  width: number;
  /** Of a point that stands alone. */
  radius: number;
  isHollow?: boolean;
  /** Its line ends in a dot, as one that still grows. */
  hasHead?: boolean;
}

export interface Mark {
  /** Absent from a line that only guides the eye. */
  trial?: Trial;
  /** From left to right. A null breaks the line. */
  points: (Point | null)[];
  look: Look;
}

/** Where on a canvas, in pixels, the places from 0 to 1 lie. */
export interface Frame {
  width: number;
  height: number;
  left: number;
  right: number;
  top: number;
  bottom: number;
  /** Lines leave and reach each point level, which keeps them apart where many meet. */
  isEased?: boolean;
}

/** How near the pointer must come to a mark, in pixels. */
const REACH = 14;

export const xPixel = ({ left, right }: Frame, x: number) => left + x * (right - left);
export const yPixel = ({ top, bottom }: Frame, y: number) => bottom + y * (top - bottom);

/** A mark as SVG paths, which a canvas takes too: its line, and the points that no line touches. */
export function pathsOf({ points, look: { radius, hasHead } }: Mark, frame: Frame) {
  let line = "";
  let dots = "";
  let [lastX, lastY] = [0, 0];
  points.forEach((point, at) => {
    if (!point) return;
    const [x, y] = [xPixel(frame, point[0]), yPixel(frame, point[1])].map(
      (n) => Math.round(n * 10) / 10,
    ) as Point;
    const third = Math.round((x - lastX) / 3);
    if (points[at - 1])
      line += `${frame.isEased ? `C${lastX + third} ${lastY} ${x - third} ${y} ` : "L"}${x} ${y}`;
    else if (points[at + 1]) line += `M${x} ${y}`;
    const isEnd = !points[at + 1] && (!points[at - 1] || (hasHead && at === points.length - 1));
    if (isEnd) dots += `M${x - radius} ${y}a${radius} ${radius} 0 1 0 0-.01z`;
    [lastX, lastY] = [x, y];
  });
  return { line, dots };
}

export interface Pointed {
  trial: Trial;
  /** The index of its mark's nearest point. */
  at: number;
}

/** The trial whose mark passes nearest to a pixel, if any is within reach. Of equals, the first. */
export function nearest(marks: Mark[], frame: Frame, x: number, y: number): Pointed | null {
  let found: Pointed | null = null;
  let least = REACH;
  for (const { trial, points } of marks) {
    if (!trial) continue;
    const consider = (distance: number, at: number) => {
      if (distance < least) [least, found] = [distance, { trial, at }];
    };
    points.forEach((point, at) => {
      if (!point) return;
      const [fromX, fromY] = [xPixel(frame, point[0]), yPixel(frame, point[1])];
      if (Math.abs(fromX - x) < least) consider(Math.hypot(fromX - x, fromY - y), at);
      const next = points[at + 1];
      if (!next || fromX > x) return;
      const [across, down] = [xPixel(frame, next[0]) - fromX, yPixel(frame, next[1]) - fromY];
      const part = (x - fromX) / across;
      if (!(part <= 1)) return;
      const lineY = fromY + down * (frame.isEased ? part * part * (3 - 2 * part) : part);
      consider((Math.abs(lineY - y) * across) / Math.hypot(across, down), at + Math.round(part));
    });
  }
  return found;
}
