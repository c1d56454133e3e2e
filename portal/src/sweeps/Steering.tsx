import { act, request } from "../api/client";
import type { Sweep } from "../api/types";
import * as format from "../format";
import { ActionButton, NumberSetting } from "../ui/Controls";
import { drawnCount, isLive } from "./progress";

/** A browser may read a download's address some time after the click. */
const KEEP_DOWNLOAD_MS = 60_000;

/** A plain link would not carry the token. */
async function download(id: string, format: "csv" | "json") {
  const response = await request(`sweeps/${id}/export`, { format });
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: `${id}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_DOWNLOAD_MS);
}

export function Exports({ id }: { id: string }) {
  return (
    <>
      <ActionButton action={() => download(id, "csv")}>Export CSV</ActionButton>
      <ActionButton action={() => download(id, "json")}>Export JSON</ActionButton>
    </>
  );
}

export function Limits({ sweep: { id, trials, concurrency } }: { sweep: Sweep }) {
  const set = (name: string) => (text: string) => act("set", id, { [name]: text });
  return (
    <div class="row limits">
      <NumberSetting label="Budget" value={trials} min={1} placeholder="none" save={set("trials")} />
      <NumberSetting
        label="Concurrency"
        value={concurrency}
        min={1}
        placeholder="auto"
        save={set("concurrency")}
      />
    </div>
  );
}

/** One that finished for another reason (its space, its time or its target) would only finish again. */
const hasNewBudget = (sweep: Sweep) =>
  sweep.state === "finished" &&
  !!sweep.message?.startsWith("Ran its budget") &&
  drawnCount(sweep) < (sweep.trials ?? 0);

/** The buttons that apply to the sweep as it stands. */
export function Actions({ sweep }: { sweep: Sweep }) {
  const { id, state, counts } = sweep;
  const canResume = state === "paused" || state === "cancelled" || hasNewBudget(sweep);
  const question = {
    title: `Cancel sweep ${id}?`,
    detail: "Its running trials are stopped. If you resume it, they run again from their start.",
    yes: "Cancel sweep",
  };
  return (
    <>
      {(state === "running" || canResume) && (
        <ActionButton
          action={() => act(canResume ? "resume" : "pause", id)}
          class={canResume ? "primary" : ""}
        >
          {canResume ? "Resume" : "Pause"}
        </ActionButton>
      )}
      {!!counts.failed && (
        <ActionButton action={() => act("retry", id)}>
          Retry {format.count(counts.failed)} failed
        </ActionButton>
      )}
      {isLive(sweep) && (
        <ActionButton action={() => act("cancel", id)} confirm={question}>
          Cancel
        </ActionButton>
      )}
    </>
  );
}
