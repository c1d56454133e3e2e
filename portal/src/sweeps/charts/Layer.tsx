import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { paint, useTheme } from "../../ui/theme";
import { type Frame, type Mark, pathsOf } from "./marks";

/** How long to draw before the page gets its turn, and after how many marks to look at the clock. */
const SLICE_MS = 10;
const MARKS_A_LOOK = 100;

/** A canvas has eight bits a channel, in which a fainter line loses its colour and turns black. */
const MIN_OPACITY = 0.035;

function draw(context: CanvasRenderingContext2D, mark: Mark, frame: Frame, color: string) {
  const { line, dots } = pathsOf(mark, frame);
  const { opacity, width, isHollow } = mark.look;
  context.strokeStyle = context.fillStyle = color;
  context.globalAlpha = Math.max(opacity, MIN_OPACITY);
  context.lineWidth = width;
  if (line) context.stroke(new Path2D(line));
  if (dots) context[isHollow ? "stroke" : "fill"](new Path2D(dots));
}

/** Draws out of sight, a slice at a time, and then shows the whole. */
async function drawAll(canvas: HTMLCanvasElement, draft: HTMLCanvasElement, marks: Mark[], frame: Frame) {
  [draft.width, draft.height] = [frame.width * devicePixelRatio, frame.height * devicePixelRatio];
  const context = draft.getContext("2d", { willReadFrequently: true })!;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.lineJoin = "round";
  const tokens = new Set(marks.map(({ look }) => look.color));
  const colors = new Map([...tokens].map((token) => [token, paint(token)]));
  let sliceEnd = performance.now() + SLICE_MS;
  for (let left = marks.length; left > 0; left--) {
    const mark = marks[left - 1]!;
    draw(context, mark, frame, colors.get(mark.look.color)!);
    if (left % MARKS_A_LOOK !== 0) continue;
    // A canvas puts off its work until it is read, and would then do all of it at once.
    context.getImageData(0, 0, 1, 1);
    if (performance.now() < sliceEnd) continue;
    await new Promise(requestAnimationFrame);
    sliceEnd = performance.now() + SLICE_MS;
  }
  [canvas.width, canvas.height] = [draft.width, draft.height];
  canvas.getContext("2d")!.drawImage(draft, 0, 0);
}

/**
 * A canvas of marks, the first on top. Thousands take several frames, during which the page stays alive.
 * A drawing is always finished before the latest is begun, so the picture follows even a steady drag.
 */
export function Layer({ marks, frame }: { marks: Mark[]; frame: Frame }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const draft = useMemo(() => document.createElement("canvas"), []);
  const queue = useRef(Promise.resolve());
  const theme = useTheme();
  useLayoutEffect(() => {
    let isWanted = frame.width > 0;
    queue.current = queue.current.then(async () => {
      if (isWanted) await drawAll(canvas.current!, draft, marks, frame);
    });
    return () => void (isWanted = false);
  }, [marks, JSON.stringify(frame), theme]);
  return <canvas ref={canvas} />;
}
