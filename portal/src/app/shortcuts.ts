import { useEffect } from "preact/hooks";
import { href } from "../router";

const PAGES: Record<string, string> = { g: "", j: "jobs", s: "sweeps" };

function onKeyDown(event: KeyboardEvent) {
  const isTyping = event.target instanceof Element && event.target.closest("input, select, dialog");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const page = PAGES[event.key];
  const filter = event.key === "/" && document.querySelector<HTMLElement>(".filter input");
  if (page !== undefined) location.hash = href(page);
  else if (filter) filter.focus();
  else return;
  event.preventDefault();
}

/** `g`, `j` and `s` go to the GPUs, the jobs and the sweeps, and `/` to the page's filter. */
export function useShortcuts() {
  useEffect(() => {
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}
