import { useQuery } from "../router";

/** As many as there are colours to tell them apart. */
export const MAX_SELECTED = 8;

/** The job ids of the trials to compare, which the address holds as `compare=3,7`. */
export function useSelection(): [ids: number[], select: (ids: number[]) => void] {
  const [text, setText] = useQuery("compare");
  const ids = [...new Set(text.match(/\d+/g)?.map(Number))].slice(0, MAX_SELECTED);
  return [ids, (next) => setText(next.join())];
}
