import { useQuery } from "@tanstack/react-query";
import { api, call } from "../api/client";
import { pipelineKey, type Status } from "../api/pipelines";
import { Card, Chart, Meter, Segmented, Stack, Stat } from "../kit";
import { bytes, duration, rate } from "../lib/format";
import { useUrlState } from "../lib/useUrlState";
import { lagText } from "../pipelines/states";
import css from "./Vitals.module.css";

const sampleInterval = 5000;
const spans = [
  { id: "5", label: "5 min" },
  { id: "15", label: "15 min" },
  { id: "60", label: "1 h" },
];

function useSamples(pipeline: string, minutes: number) {
  const { data: samples = [] } = useQuery({
    queryKey: pipelineKey(pipeline, "history"),
    queryFn: async () =>
      (await call(api.GET("/pipelines/{pipeline}/history", { params: { path: { pipeline } } })))
        .samples,
    refetchInterval: sampleInterval,
  });
  return samples
    .slice((-minutes * 60_000) / sampleInterval)
    .map((sample) => ({ ...sample, time: Date.parse(sample.time) }));
}

function Storage({ status }: { status: Status }) {
  const used = Number(status.journal_bytes) / Number(status.journal_limit);
  return (
    <Card className={css.storage}>
      <Stack gap={1}>
        <Stat
          label="Journal"
          value={bytes(status.journal_bytes)}
          note={`of ${bytes(status.journal_limit)}`}
        />
        <Meter label="Journal used" value={used} tone={used < 0.8 ? "accent" : "warning"} />
      </Stack>
      <div>
        <Stat
          label="Slot"
          value={status.slot_bytes === null ? "Unknown" : bytes(status.slot_bytes)}
        />
        <p className="muted small">Log that the source retains for this pipeline.</p>
      </div>
    </Card>
  );
}

export function Vitals({ status }: { status: Status }) {
  const [span, setSpan] = useUrlState("minutes", "15");
  const samples = useSamples(status.name, Number(span));
  return (
    <div className={css.vitals}>
      <Card className={css.charts}>
        <Stack>
          <Stat label="Rate" value={rate(status.per_second)} note="rows and changes" />
          <Chart
            label="Rate"
            tone="accent"
            floor={10}
            format={rate}
            points={samples.map(({ time, per_second }) => ({ time, value: per_second }))}
          />
        </Stack>
        <Stack>
          <div className={css.heading}>
            <Stat label="Lag" value={lagText(status.lag_ms)} />
            <Segmented label="Span of the charts" tabs={spans} value={span} onChange={setSpan} />
          </div>
          <Chart
            label="Lag"
            tone="info"
            floor={100}
            format={duration}
            points={samples.map(({ time, lag_ms }) => ({ time, value: lag_ms }))}
          />
        </Stack>
      </Card>
      <Storage status={status} />
    </div>
  );
}
