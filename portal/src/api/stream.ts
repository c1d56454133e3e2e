import { request } from "./client";
import type { Frame } from "./types";

/** The daemon sends a frame at least every two seconds. */
const MAX_SILENCE_MS = 10_000;

/**
 * Passes on each frame of /v1/live, until the stream ends, falls silent or `signal` aborts it.
 * EventSource would do this, but it cannot send the token in a header.
 */
export async function readFrames(signal: AbortSignal, onFrame: (frame: Frame) => void) {
  const connection = new AbortController();
  const hangUp = () => connection.abort();
  signal.addEventListener("abort", hangUp);
  let watchdog = setTimeout(hangUp, MAX_SILENCE_MS);
  try {
    const response = await request("live", {}, { signal: connection.signal });
    const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let chunk; !(chunk = await reader.read()).done;) {
      clearTimeout(watchdog);
      watchdog = setTimeout(hangUp, MAX_SILENCE_MS);
      const lines = (unfinished + chunk.value).split("\n");
      unfinished = lines.pop()!;
      for (const line of lines) if (line.startsWith("data:")) onFrame(JSON.parse(line.slice("data:".length)));
    }
  } finally {
    clearTimeout(watchdog);
    signal.removeEventListener("abort", hangUp);
    hangUp();
  }
}
