import type { ComponentChild } from "preact";
import { useMemo } from "preact/hooks";
import { paint, useTheme } from "../ui/theme";
import type { Line } from "./line";
import { cssOf, type Paper, PLAIN, rgbOf } from "./style";

/** Lines are drawn in blocks, so that new output costs one block and plain text needs no elements. */
const BLOCK_LINES = 64;

function content(lines: Line[], paper: Paper): ComponentChild[] {
  const parts: ComponentChild[] = [];
  let plain = "";
  for (const line of lines) {
    for (const { text, style } of line.runs) {
      if (style === PLAIN) {
        plain += text;
        continue;
      }
      parts.push(plain || null, <span style={cssOf(style, paper)}>{text}</span>);
      plain = "";
    }
    plain += "\n";
  }
  return [...parts, plain];
}

function Block({ lines, paper }: { lines: Line[]; paper: Paper }) {
  const edits = lines.reduce((sum, line) => sum + line.edits, 0);
  return useMemo(() => <div>{content(lines, paper)}</div>, [lines[0], lines.at(-1), edits, paper]);
}

export function Lines({ lines }: { lines: Line[] }) {
  const theme = useTheme();
  const paper = useMemo(
    () => ({ color: rgbOf(paint("--text")), background: rgbOf(paint("--surface")) }),
    [theme],
  );
  const starts = Array.from({ length: Math.ceil(lines.length / BLOCK_LINES) }, (_, n) => n * BLOCK_LINES);
  return (
    <div class="lines">
      {starts.map((start) => (
        <Block lines={lines.slice(start, start + BLOCK_LINES)} paper={paper} />
      ))}
    </div>
  );
}

/** About how far down `container` a line of its `Lines` is. Exact where no line of its block wraps. */
export function offsetOf(container: HTMLElement, line: number): number {
  const block = container.querySelector(".lines")!.children[Math.floor(line / BLOCK_LINES)];
  if (!(block instanceof HTMLElement)) return container.scrollHeight;
  return block.offsetTop + (line % BLOCK_LINES) * parseFloat(getComputedStyle(block).lineHeight);
}
