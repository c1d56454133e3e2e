import { useMemo, useState } from "preact/hooks";
import type uPlot from "uplot";
import { get } from "../api/client";
import { useRefresh } from "../api/refresh";
import type { Curve, Job } from "../api/types";
import * as format from "../format";
import { Legend } from "../ui/Badge";
import { type Line, LineChart } from "../ui/Chart";
import { Empty, Notice, Panel } from "../ui/Panel";
import { seriesColor } from "../ui/theme";
import { metricText } from "./parts";

const REFRESH_MS = 1500;
/** A job may report over a hundred metrics. The rest are drawn on request. */
const FIRST_METRICS = 6;

type Metric = Curve & { name: string };

interface Usage {
  at: number[];
  vram_bytes: (number | null)[];
  share_bytes: (number | null)[];
  utilization: (number | null)[];
}

interface Answer {
  metrics: Metric[];
  usage: Usage;
}

function MetricChart({ metric, color }: { metric: Metric; color: string }) {
  const { name, steps, values } = metric;
  const data = useMemo((): uPlot.AlignedData => [steps, values], [metric]);
  return (
    <figure>
      <figcaption>
        <span class="muted clip">{name}</span> <b class="nowrap">{metricText(values.at(-1) ?? null)}</b>
      </figcaption>
      <LineChart
        label={`${name} by step`}
        height={140}
        data={data}
        lines={[{ label: name, color }]}
        x="step"
      />
    </figure>
  );
}

function Metrics({ metrics, main }: { metrics: Metric[]; main?: string }) {
  const [isShowingAll, showAll] = useState(false);
  const ordered = [...metrics].sort((a, b) => Number(b.name === main) - Number(a.name === main));
  const shown = isShowingAll ? ordered : ordered.slice(0, FIRST_METRICS);
  const tools = shown.length < metrics.length && (
    <button class="button compact" onClick={() => showAll(true)}>
      Show all {metrics.length}
    </button>
  );
  return (
    <Panel title="Metrics" tools={tools}>
      {metrics.length === 0 && (
        <Empty title="No metrics reported">
          A line of output such as <code>epoch=3 loss=0.41</code> is enough to draw a curve.
        </Empty>
      )}
      <div class="columns metric-charts">
        {shown.map((metric, n) => (
          <MetricChart key={metric.name} metric={metric} color={seriesColor(n)} />
        ))}
      </div>
    </Panel>
  );
}

const MEMORY_LINES: Line[] = [
  { label: "Used", color: "--series-0", fill: true },
  { label: "Its share", color: "--faint", dashed: true, stepped: true },
];

function Usage({ usage }: { usage: Usage }) {
  const [memory, utilization] = useMemo((): [uPlot.AlignedData, uPlot.AlignedData] => {
    // In gibibytes, so that the axis is marked at round sizes.
    const scaled = (sizes: (number | null)[]) => sizes.map((size) => size && size / format.GIB);
    return [
      [usage.at, scaled(usage.vram_bytes), scaled(usage.share_bytes)],
      [usage.at, usage.utilization],
    ];
  }, [usage]);
  return (
    <>
      <Panel title="GPU memory" tools={<Legend items={MEMORY_LINES} />}>
        <LineChart
          label="GPU memory against its share"
          height={130}
          data={memory}
          lines={MEMORY_LINES}
          x="time"
          yRange={[0, null]}
          yText={(size) => format.bytes(size * format.GIB)}
        />
      </Panel>
      {usage.utilization.some((value) => value !== null) && (
        <Panel title="GPU utilisation">
          <LineChart
            label="GPU utilisation"
            height={96}
            data={utilization}
            lines={[{ label: "Utilisation", color: "--series-1", fill: true }]}
            x="time"
            yRange={[0, 100]}
            yText={format.percent}
          />
        </Panel>
      )}
    </>
  );
}

export function Curves({ job, attempt, isOver }: { job: Job; attempt: number; isOver: boolean }) {
  const { data, error } = useRefresh<Answer & { isComplete: boolean }>(
    "curves",
    async (signal, known) =>
      known?.isComplete
        ? known
        : { ...(await get<Answer>(`jobs/${job.id}/curves`, { attempt }, signal)), isComplete: isOver },
    REFRESH_MS,
  );
  if (!data)
    return error ? <Notice tone="warn">{error.message}</Notice> : <Panel title="Metrics">{null}</Panel>;
  return (
    <>
      <Metrics metrics={data.metrics} main={job.main_metric?.name} />
      {data.usage.at.length > 0 && <Usage usage={data.usage} />}
    </>
  );
}
