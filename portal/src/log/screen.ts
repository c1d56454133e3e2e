import { Line } from "./line";
import { PLAIN, restyled } from "./style";

/** Blank lines above the first, for output that is joined in the middle of drawing nested bars. */
const HEADROOM_LINES = 16;
/** An escape cannot send the cursor further right, or a few bytes could pad a line without end. */
const MAX_JUMP_COLUMN = 240;
/** An escape that is still open after so many characters is taken for text. */
const MAX_ESCAPE_LENGTH = 4096;

const TOKEN = new RegExp(
  [
    /(?<text>[^\0-\x08\n-\x1f\x7f-\x9f]+)/,
    /\x1b\[(?<parameters>[0-?]*)[ -/]*(?<command>[@-~])/,
    /(?<open>\x1b(?:\[[0-?]*[ -/]*|[\]P^_][^\x07\x1b\n]*\x1b?|[ -/]*)$)/,
    // A title, a hyperlink or the like; any other escape; a control character.
    /\x1b[\]P^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]|[^]/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);

/**
 * What a terminal of endless width and height would show. It knows colours, and the movements and erasures
 * that progress bars use. It drops every other escape, and never clears what was printed above.
 */
export class Screen {
  private all = Array.from({ length: HEADROOM_LINES + 1 }, () => new Line());
  private row = HEADROOM_LINES;
  private column = 0;
  private style = PLAIN;
  private decoder = new TextDecoder();
  private openEscape = "";

  /** Without the blank ones at either end. */
  get lines(): Line[] {
    let [first, end] = [0, this.all.length];
    while (first < end && this.all[first]!.length === 0) first++;
    while (first < end && this.all[end - 1]!.length === 0) end--;
    return this.all.slice(first, end);
  }

  /** About how many characters it takes to show. */
  get weight() {
    return this.all.reduce((sum, line) => sum + line.weight, 0);
  }

  /** The bytes need not be UTF-8, and may end inside a character or an escape. */
  feed(bytes: Uint8Array) {
    const input = this.openEscape + this.decoder.decode(bytes, { stream: true });
    this.openEscape = "";
    for (const token of input.matchAll(TOKEN)) {
      const { text, parameters, command, open } = token.groups!;
      if (text) this.print(text);
      else if (command) this.obey(command, parameters!);
      else if (open) this.openEscape = open.length < MAX_ESCAPE_LENGTH ? open : "";
      else this.control(token[0]);
    }
  }

  private get line() {
    return this.all[this.row]!;
  }

  private print(text: string) {
    this.line.write(this.column, text, this.style);
    this.column += text.length;
  }

  private control(character: string) {
    if (character === "\b") this.column = Math.max(this.column - 1, 0);
    if (character === "\r" || character === "\n") this.column = 0;
    if (character === "\n" && ++this.row === this.all.length) this.all.push(new Line());
  }

  private moveTo(row: number, column: number) {
    this.row = Math.min(Math.max(row, 0), this.all.length - 1);
    this.column = Math.min(Math.max(column, 0), Math.max(this.line.length, MAX_JUMP_COLUMN));
  }

  private obey(command: string, parameters: string) {
    if (/[<-?]/.test(parameters)) return;
    const mode = parseInt(parameters) || 0;
    const count = mode || 1;
    switch (command) {
      case "m":
        this.style = restyled(this.style, parameters);
        return;
      case "A":
        return this.moveTo(this.row - count, this.column);
      case "B":
        return this.moveTo(this.row + count, this.column);
      case "C":
        return this.moveTo(this.row, this.column + count);
      case "D":
        return this.moveTo(this.row, this.column - count);
      case "E":
        return this.moveTo(this.row + count, 0);
      case "F":
        return this.moveTo(this.row - count, 0);
      case "G":
        return this.moveTo(this.row, count - 1);
      case "K":
        if (mode === 1) return this.line.write(0, " ".repeat(this.column + 1), PLAIN);
        return this.line.eraseFrom(mode === 0 ? this.column : 0);
      case "J":
        if (mode !== 0) return;
        this.all.length = this.row + 1;
        return this.line.eraseFrom(this.column);
    }
  }
}
