import * as format from "../format";

interface DisconnectedProps {
  connection: "gone" | "stale";
  /** When the last frame came. */
  since?: string;
}

export function Disconnected({ connection, since }: DisconnectedProps) {
  return (
    <div class="disconnected" role="alert">
      <strong class="bad">
        {connection === "gone" ? "The daemon does not answer." : "This link has expired."}
      </strong>{" "}
      {since && `What you see is from ${format.clock(format.seconds(since), true)}. `}
      {connection === "gone" &&
        "Running jobs go on without it. This page keeps trying; if it stays offline, run "}
      {connection === "stale" && "Run "}
      <code class="nowrap">gpuherd portal</code> with the same <code class="nowrap">--port</code> and open the
      link that it prints.
    </div>
  );
}
