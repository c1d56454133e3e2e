// The jobs that the overview leaves out: those that ended earlier, and the back of a long queue.

import { useState } from "preact/hooks";
import { get } from "../api/client";
import { useOverview } from "../api/live";
import { useRefresh } from "../api/refresh";
import type { Job } from "../api/types";

const MAX_WAITING_JOBS = 2000;
const WAITING_REFRESH_MS = 5000;
/** Jobs that ended since the last look are asked for in pages of these sizes. If more did, the list starts over. */
const CATCH_UP_PAGES = [4, 32, 256];
/** So it does when this many have ended while it was open. */
const MAX_GATHERED_JOBS = 5000;

interface EndedPage {
  jobs: Job[];
  next: number | null;
}

interface Ended extends EndedPage {
  revision: number;
  pages: number;
}

/** The first of each id. */
export function distinct(jobs: Job[]): Job[] {
  const seen = new Set<number>();
  return jobs.filter(({ id }) => !seen.has(id) && seen.add(id));
}

type Pager = (limit: number, before?: number) => Promise<EndedPage>;

/** Those that ended after `revision`, and perhaps a few more. Null if they are too many. */
async function endedSince(page: Pager, revision: number): Promise<Job[] | null> {
  const found: Job[] = [];
  let before: number | undefined;
  for (const limit of CATCH_UP_PAGES) {
    const { jobs, next } = await page(limit, before);
    found.push(...jobs);
    if (next === null || next <= revision) return found;
    before = next;
  }
  return null;
}

/** The jobs that ended in `state`, or in any if it is empty, the latest first. With null it asks for none. */
export function useEnded(state: string | null, pageJobs: number) {
  const { revision } = useOverview();
  const [wanted, setWanted] = useState({ state, pages: 1 });
  const pages = wanted.state === state ? wanted.pages : 1;

  const { data, refresh } = useRefresh<Ended | undefined>(`${state}`, async (signal, known) => {
    if (state === null) return undefined;
    const page: Pager = (limit, before) => get("ended", { state, limit, before }, signal);
    if (known && known.revision !== revision) {
      const hasRoom = known.jobs.length < pages * pageJobs + MAX_GATHERED_JOBS;
      const added = hasRoom && (await endedSince(page, known.revision));
      known = added ? { ...known, revision, jobs: distinct([...added, ...known.jobs]) } : undefined;
    }
    if (!known) return { ...(await page(pageJobs)), revision, pages: 1 };
    if (known.pages >= pages || known.next === null) return known;
    const { jobs, next } = await page(pageJobs, known.next);
    return { ...known, pages: known.pages + 1, next, jobs: distinct([...known.jobs, ...jobs]) };
  });

  function loadOlder() {
    setWanted({ state, pages: pages + 1 });
    refresh();
  }
  return { jobs: data?.jobs, loadOlder: data?.next == null ? undefined : loadOlder };
}

export function useLongQueue(isWanted: boolean) {
  const query = { state: "waiting", max_waiting: MAX_WAITING_JOBS };
  return useRefresh(
    `${isWanted}`,
    (signal) => (isWanted ? get<{ jobs: Job[]; omitted_waiting: number }>("jobs", query, signal) : undefined),
    WAITING_REFRESH_MS,
  ).data;
}
