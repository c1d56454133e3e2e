import "./Log.css";

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { request } from "../api/client";
import { useRefresh } from "../api/refresh";
import * as format from "../format";
import { Panel } from "../ui/Panel";
import { type Excerpt, readEarlier, readEnd, type Reader, readLater, readNew, readStart } from "./excerpt";
import { Lines, offsetOf } from "./Lines";

/** So near the bottom, in pixels, counts as at it. */
const BOTTOM_SLACK = 8;
/** A log no longer than this is quicker to scroll than to jump in. */
const FEW_LINES = 50;

type Move = (read: Reader, known: Excerpt) => Promise<Excerpt>;

interface LogProps {
  job: number;
  attempt: number;
  /** Whether the attempt has ended, so that its log grows no more. */
  isOver: boolean;
}

function readerOf({ job, attempt }: LogProps, signal: AbortSignal): Reader {
  return async (range) => {
    const response = await request(`jobs/${job}/log`, { attempt, ...range }, { signal });
    return {
      bytes: new Uint8Array(await response.arrayBuffer()),
      from: Number(response.headers.get("Log-From")),
      size: Number(response.headers.get("Log-Size")),
    };
  };
}

/** One attempt's output. It follows the end, and holds still while the reader is elsewhere. */
export function Log(props: LogProps) {
  const scroller = useRef<HTMLDivElement>(null);
  const [isFollowing, setFollowing] = useState(true);
  const wanted = useRef<Move>();

  // An excerpt changes in place, so each change is wrapped anew.
  const { data, error, refresh } = useRefresh<{ excerpt: Excerpt; isComplete: boolean }>(
    "log",
    async (signal, previous) => {
      const read = readerOf(props, signal);
      if (!previous) return { excerpt: await readEnd(read), isComplete: props.isOver };
      const move = wanted.current;
      wanted.current = undefined;
      if (move) return { excerpt: await move(read, previous.excerpt), isComplete: false };
      if (!isFollowing || previous.isComplete) return previous;
      return { excerpt: await readNew(read, previous.excerpt), isComplete: props.isOver };
    },
  );
  const excerpt = data?.excerpt;
  const lines = excerpt?.screen.lines ?? [];
  const before = excerpt?.from ?? 0;
  const after = excerpt ? excerpt.size - excerpt.to : 0;

  useLayoutEffect(() => {
    const box = scroller.current!;
    if (excerpt && !isFollowing) box.scrollTop = offsetOf(box, excerpt.landmark) - box.clientHeight / 2;
  }, [excerpt]);
  useLayoutEffect(() => {
    if (isFollowing) scroller.current!.scrollTop = scroller.current!.scrollHeight;
  }, [data, isFollowing]);

  function onScroll() {
    const { scrollTop, scrollHeight, clientHeight } = scroller.current!;
    if (!wanted.current) setFollowing(after <= 0 && scrollHeight - scrollTop - clientHeight < BOTTOM_SLACK);
  }

  const button = (text: string, move: Move) => (
    <button
      class="button compact"
      onClick={() => {
        wanted.current = move;
        setFollowing(move === readEnd);
        refresh();
      }}
    >
      {text}
    </button>
  );

  const tools = (
    <>
      {isFollowing && !props.isOver && <span class="muted small">Following</span>}
      {(before > 0 || lines.length > FEW_LINES) && button("Go to start", readStart)}
      {!isFollowing && button(props.isOver ? "Go to end" : "Follow", readEnd)}
    </>
  );
  return (
    <Panel title="Log" note={error?.message ?? (excerpt && format.bytes(excerpt.size))} tools={tools} flush>
      <div
        ref={scroller}
        class="log"
        role="log"
        aria-label="Output"
        aria-live="off"
        tabIndex={0}
        onScroll={onScroll}
      >
        {before > 0 && (
          <p class="more">
            {format.bytes(before)} above {button("Load earlier", readEarlier)}
          </p>
        )}
        <Lines lines={lines} />
        {excerpt?.size === 0 && <p class="more">{props.isOver ? "It printed nothing." : "No output yet."}</p>}
        {after > 0 && (
          <p class="more">
            {format.bytes(after)} below {button("Load later", readLater)}
          </p>
        )}
      </div>
    </Panel>
  );
}
