// The overview, kept current. A browser allows six connections to a host, so its tabs share one stream:
// a visible tab that holds a lock reads it, and relays it to the others.

import { seconds } from "../format";
import { Signal, useSignal } from "../signal";
import { ApiError } from "./client";
import { readFrames } from "./stream";
import { basePath } from "./token";
import type { Frame, Overview } from "./types";

const RECONNECT_MS = 2000;

/** `stale`: the daemon answers, but does not know our token. */
export type Connection = "connecting" | "live" | "gone" | "stale";

type Message = { frame: Frame } | { lost: Connection } | "hello";

export const connection = new Signal<Connection>("connecting");

/** Null until the first frame. A job or sweep stays the same object for as long as it does not change. */
export const overview = new Signal<Overview | null>(null);

/** For pages, which are drawn only once there is an overview. */
export const useOverview = () => useSignal(overview)!;

/** The daemon's clock, in seconds since 1970. */
export const useNow = () => seconds(useOverview().at);

const rank = (id: number | string) => (typeof id === "number" ? id : Number(id.slice(1)));

function merged<T extends { id: number | string }>(known: T[], changed: T[], gone: Frame["gone"] = []): T[] {
  const replaced = new Set([...gone, ...changed.map(({ id }) => id)]);
  const kept = known.filter(({ id }) => !replaced.has(id));
  if (kept.length === known.length && changed.length === 0) return known;
  return [...kept, ...changed].sort((a, b) => rank(a.id) - rank(b.id));
}

function apply(message: Exclude<Message, "hello">) {
  if ("lost" in message) return connection.set(message.lost);
  const { frame } = message;
  const known = frame.whole ? { jobs: [], sweeps: [] } : overview.value;
  if (!known) return;
  connection.set("live");
  overview.set({
    ...frame,
    jobs: merged(known.jobs, frame.jobs, frame.gone),
    sweeps: merged(known.sweeps, frame.sweeps, frame.gone),
  });
}

/** Reads the stream, and tells `publish` all that happens, until `signal` aborts. */
async function follow(signal: AbortSignal, publish: typeof apply) {
  while (!signal.aborted) {
    const error = await readFrames(signal, (frame) => publish({ frame })).catch((error: unknown) => error);
    if (signal.aborted) return;
    publish({ lost: error instanceof ApiError && error.status === 401 ? "stale" : "gone" });
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}

/** Runs `task` whenever the tab comes into view, and aborts it when the tab is hidden. */
function whileVisible(task: (signal: AbortSignal) => void) {
  let turn: AbortController | undefined;
  const update = () => {
    turn?.abort();
    if (!document.hidden) task((turn = new AbortController()).signal);
  };
  document.addEventListener("visibilitychange", update);
  update();
}

export function startLive() {
  // Locks exist only on localhost and over HTTPS. Elsewhere each visible tab has a stream of its own.
  if (!navigator.locks) return whileVisible((signal) => follow(signal, apply));

  const name = `gpuherd live ${basePath}`;
  const channel = new BroadcastChannel(name);
  const send = (message: Message) => channel.postMessage(message);
  let isLeader = false;

  channel.onmessage = ({ data }: MessageEvent<Message>) => {
    if (data !== "hello") apply(data);
    else if (isLeader && connection.value === "live") send({ frame: { ...overview.value!, whole: true } });
  };

  async function lead(signal: AbortSignal) {
    isLeader = true;
    await follow(signal, (message) => {
      apply(message);
      send(message);
    });
    isLeader = false;
  }

  whileVisible((signal) => {
    send("hello");
    // This rejects if the tab is hidden before its turn comes.
    navigator.locks.request(name, { signal }, () => lead(signal)).catch(() => {});
  });
}
