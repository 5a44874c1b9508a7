import type { Status } from "../api/pipelines";
import { useConnectorOf } from "../api/systems";
import { Card, Chart, Meter, Segmented, Stack, Stat } from "../kit";
import { bytes, duration, rate } from "../lib/format";
import { useUrlState } from "../lib/useUrlState";
import { lagText } from "../pipelines/states";
import { spans, useHistory } from "./history";
import css from "./Vitals.module.css";

function slotText({ slot_bytes, position, problem }: Status) {
  if (slot_bytes !== null) return bytes(slot_bytes);
  // Nothing is made on the source until some entity follows changes.
  return position === null && !problem ? "None yet" : "Unknown";
}

function Storage({ status }: { status: Status }) {
  const used = Number(status.journal_bytes) / Number(status.journal_limit);
  const settings = useConnectorOf()(status.source)?.source;
  const hasSlot = settings?.some(({ name }) => name === "slot");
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
      {hasSlot && (
        <div>
          <Stat label="Slot" value={slotText(status)} />
          <p className="muted small">Log that the source retains for this pipeline.</p>
        </div>
      )}
    </Card>
  );
}

export function Vitals({ status }: { status: Status }) {
  const [span, setSpan] = useUrlState("minutes", "15");
  const { samples, interval } = useHistory(status.name, Number(span) || 15);
  return (
    <div className={css.vitals}>
      <Card className={css.charts}>
        <Stack>
          <Stat label="Rate" value={rate(status.per_second)} note="rows and changes" />
          <Chart
            label="Rate"
            tone="accent"
            floor={10}
            interval={interval}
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
            interval={interval}
            format={duration}
            points={samples.map(({ time, lag_ms }) => ({ time, value: lag_ms }))}
          />
        </Stack>
      </Card>
      <Storage status={status} />
    </div>
  );
}
