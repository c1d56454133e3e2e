// What the parts of a sweep's page share.

import { useMemo } from "preact/hooks";
import type { Sweep } from "../api/types";
import * as format from "../format";
import { useRoute } from "../router";
import type { Board, Standings, Trial } from "./board";
import { admitting, type Brushes, brushesIn } from "./brush";
import { type Dimension, dimensionsOf } from "./dimensions";

/** A tip has room for about this many lines. */
const MAX_TOLD = 8;

export interface View {
  sweep: Sweep;
  standings: Standings;
  unfinished: Trial[];
  dimensions: Dimension[];
  brushes: Brushes;
  /** The same text for as long as the brushes are the same. */
  brushesKey: string;
  /** The ended trials that lie in every brush, best first. */
  brushed: Trial[];
  admits: (trial: Trial) => boolean;
}

export function useView(sweep: Sweep, { standings, unfinished }: Board): View {
  const dimensions = useMemo(() => dimensionsOf(sweep, standings), [standings]);
  const brushes = brushesIn(useRoute().query, dimensions);
  const brushesKey = JSON.stringify([...brushes]);
  const admits = admitting(brushes, dimensions);
  const brushed = useMemo(() => standings.ended.filter(admits), [standings, brushesKey]);
  return { sweep, standings, unfinished, dimensions, brushes, brushesKey, brushed, admits };
}

/** A trial's values by name, for a tip. */
export const valuesOf = (trial: Trial, dimensions: Dimension[]): [string, string][] =>
  [
    ...dimensions.filter(({ goal }) => goal),
    ...dimensions.filter(({ goal, of }) => !goal && of(trial) !== null),
  ]
    .slice(0, MAX_TOLD)
    .map(({ name, of }) => [name, format.value(of(trial))]);
