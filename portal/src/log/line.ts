import { PLAIN, type Style } from "./style";

export interface Run {
  text: string;
  style: Style;
}

/** What a run or a line costs the page, counted in characters. */
const ELEMENT_WEIGHT = 16;

/** One line of a terminal. It is a gap buffer of runs, so that a redraw costs no more than its own text. */
export class Line {
  /** Rises with each change. */
  edits = 0;
  length = 0;
  private before: Run[] = [];
  /** Backwards: its last run is the one next to the gap. */
  private after: Run[] = [];
  private gap = 0;

  get runs(): Run[] {
    return this.before.concat([...this.after].reverse());
  }

  get weight() {
    return this.length + ELEMENT_WEIGHT * Math.max(this.before.length + this.after.length, 1);
  }

  write(column: number, text: string, style: Style) {
    this.moveGap(column);
    for (let left = text.length; left > 0 && this.after.length > 0;) left -= this.takeAfter(left).text.length;
    this.append({ text, style });
    this.length = Math.max(this.length, this.gap);
    this.edits++;
  }

  eraseFrom(column: number) {
    if (column >= this.length) return;
    this.moveGap(column);
    this.after = [];
    this.length = column;
    this.edits++;
  }

  private append(run: Run) {
    const last = this.before.at(-1);
    if (last?.style === run.style) last.text += run.text;
    else this.before.push(run);
    this.gap += run.text.length;
  }

  private takeAfter(most: number): Run {
    const { text, style } = this.after.pop()!;
    if (text.length > most) this.after.push({ text: text.slice(most), style });
    return { text: text.slice(0, most), style };
  }

  private moveGap(column: number) {
    while (this.gap > column) {
      const run = this.before.pop()!;
      this.after.push(run);
      this.gap -= run.text.length;
    }
    while (this.gap < column) {
      const missing = column - this.gap;
      this.append(
        this.after.length > 0 ? this.takeAfter(missing) : { text: " ".repeat(missing), style: PLAIN },
      );
    }
  }
}
