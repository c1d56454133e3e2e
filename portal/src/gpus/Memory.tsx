// Who has a card's memory: as a bar, and as a list that is also its legend.

import "./Memory.css";

import type { Card, Colleague, GpuProcess, Job, Tenant } from "../api/types";
import * as format from "../format";
import { JobName, newsOf } from "../jobs/parts";
import { jobHref } from "../router";
import { Swatch } from "../ui/Badge";
import { seriesColor } from "../ui/theme";

const MAX_NAMED_PROCESSES = 3;
/** Less than this beside the jobs is the driver's rounding, unless a process is listed for it. */
const MIN_FOREIGN_BYTES = 16 * 2 ** 20;
const FOREIGN_COLOR = "--faint";
const COLLEAGUE_COLOR = "--muted";

interface Segment {
  kind: "used" | "reserved" | "foreign" | "free";
  bytes: number;
  label: string;
  color?: string;
}

/** A job's colour follows from its id, so that it keeps it, unless an earlier job on the card has that one. */
function colorsOf({ tenants }: Card): string[] {
  const colors: string[] = [];
  for (const { job } of tenants) {
    const choices = tenants.map((_, n) => seriesColor(job + 3 * n));
    colors.push(choices.find((color) => !colors.includes(color)) ?? seriesColor(job));
  }
  return colors;
}

function segmentsOf(card: Card, total: number): Segment[] {
  const foreign = card.foreign_bytes ?? 0;
  const colors = colorsOf(card);
  const segments = card.tenants.flatMap(({ job, used_bytes, reserved_bytes, whole }, n): Segment[] => {
    const [used, color] = [used_bytes ?? 0, colors[n]];
    const reserved = whole ? total - foreign : (reserved_bytes ?? 0);
    return [
      { kind: "used", bytes: used, color, label: `Job ${job} uses` },
      { kind: "reserved", bytes: reserved - used, color, label: `Reserved for job ${job}, and unused:` },
    ];
  });
  let unnamed = foreign;
  for (const { owner, used_bytes, reserved_bytes, whole } of card.colleagues) {
    const [used, color] = [used_bytes ?? 0, COLLEAGUE_COLOR];
    const unused = whole ? total - foreign : reserved_bytes - used;
    segments.push(
      { kind: "used", bytes: used, color, label: `Jobs of ${owner} use` },
      { kind: "reserved", bytes: unused, color, label: `Reserved for ${owner}, and unused:` },
    );
    unnamed -= used;
  }
  segments.push({ kind: "foreign", bytes: unnamed, color: FOREIGN_COLOR, label: "Other processes use" });
  const taken = segments.reduce((sum, { bytes }) => sum + Math.max(bytes, 0), 0);
  segments.push({ kind: "free", bytes: total - taken, label: "Free:" });
  return segments.filter(({ bytes }) => bytes > 0);
}

export function MemoryBar({ card }: { card: Card }) {
  const total = card.total_bytes;
  if (!total)
    return (
      <p class="muted small">
        {card.unified ? "It shares the host's memory." : "Its memory cannot be read."}
      </p>
    );
  const segments = segmentsOf(card, total);
  const describe = ({ label, bytes }: Segment) => `${label} ${format.bytes(bytes)}`;
  return (
    <div>
      <div class="memory-figures">
        <span>
          <b>{format.bytes(card.used_bytes)}</b> <span class="muted">of {format.bytes(total)} used</span>
        </span>
        {card.free_bytes !== null && (
          <span class="muted">
            {card.free_bytes > 0 ? `${format.bytes(card.free_bytes)} free` : "none free"}
          </span>
        )}
      </div>
      <div class="memory-bar" role="img" aria-label={segments.map(describe).join(". ")}>
        {segments.map((segment) => (
          <div
            key={segment.label}
            class={segment.kind}
            title={describe(segment)}
            style={{
              flexGrow: String((1000 * segment.bytes) / total),
              color: segment.color && `var(${segment.color})`,
            }}
          />
        ))}
      </div>
    </div>
  );
}

function TenantRow({ tenant, job, color }: { tenant: Tenant; job?: Job; color: string }) {
  return (
    <li>
      <Swatch color={color} />
      {job ? <JobName job={job} /> : <a href={jobHref(tenant.job)}>Job {tenant.job}</a>}
      <span class="nowrap">{format.bytes(tenant.used_bytes)}</span>
      <span class="news muted small clip">{job && newsOf(job)}</span>
      <span class="muted small nowrap">
        {tenant.whole ? "whole card" : `of ${format.bytes(tenant.reserved_bytes)}`}
      </span>
    </li>
  );
}

function ColleagueRow({ colleague }: { colleague: Colleague }) {
  return (
    <li>
      <Swatch color={COLLEAGUE_COLOR} />
      <span class="clip">{colleague.owner}</span>
      <span class="nowrap">{format.bytes(colleague.used_bytes)}</span>
      <span class="news muted small clip">{format.plural(colleague.jobs, "job")} of another account</span>
      <span class="muted small nowrap">
        {colleague.whole ? "whole card" : `of ${format.bytes(colleague.reserved_bytes)}`}
      </span>
    </li>
  );
}

function ForeignRow({ bytes, processes }: { bytes: number | null; processes: GpuProcess[] }) {
  const largest = [...processes].sort((a, b) => (b.bytes ?? 0) - (a.bytes ?? 0));
  const names = largest.map(
    ({ name, owner, pid }) => `${name ?? "process"} (${owner ? `${owner}, ` : ""}pid ${pid})`,
  );
  const others = names.length - MAX_NAMED_PROCESSES;
  return (
    <li>
      <Swatch color={FOREIGN_COLOR} />
      <span class="clip">Other processes</span>
      <span class="nowrap">{format.bytes(bytes)}</span>
      <span class="news muted small clip" title={names.join("\n")}>
        {names.slice(0, MAX_NAMED_PROCESSES).join(", ")}
        {others > 0 && ` and ${others} more`}
      </span>
    </li>
  );
}

export function Holders({ card, jobs }: { card: Card; jobs: Job[] }) {
  const foreign = card.processes.filter(({ job, leased }) => job === null && !leased);
  const foreignBytes = (card.foreign_bytes ?? 0) - card.leased_bytes;
  const hasForeign = foreign.length > 0 || foreignBytes >= MIN_FOREIGN_BYTES;
  if (card.tenants.length + card.colleagues.length === 0 && !hasForeign)
    return <p class="muted">Nothing is on it.</p>;
  const colors = colorsOf(card);
  return (
    <ul class="holders">
      {card.tenants.map((tenant, n) => (
        <TenantRow
          key={tenant.job}
          tenant={tenant}
          color={colors[n]!}
          job={jobs.find(({ id }) => id === tenant.job)}
        />
      ))}
      {card.colleagues.map((colleague) => (
        <ColleagueRow key={colleague.owner} colleague={colleague} />
      ))}
      {hasForeign && <ForeignRow bytes={foreignBytes} processes={foreign} />}
    </ul>
  );
}
