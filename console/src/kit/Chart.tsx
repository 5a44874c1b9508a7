import { Fragment, type PointerEvent, useState } from "react";
import type { Tone } from "./Badge";
import css from "./Chart.module.css";
import { timeOfDay } from "./Time";

export interface Point {
  time: number;
  /** Null if it was unknown. */
  value: number | null;
}

type Known = Point & { value: number };

interface ChartProps {
  label: string;
  /** In order of time. */
  points: Point[];
  /** The milliseconds between two points. The line breaks where one is missing or unknown. */
  interval?: number;
  format: (value: number) => string;
  /** The scale reaches at least this high, so that noise looks like noise. */
  floor: number;
  tone: Tone;
}

const dayAndTime = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

const isKnown = (point: Point): point is Known => point.value !== null;

/** The stretches of known points that have no gap in them. */
function stretchesOf(points: Known[], interval: number): Known[][] {
  const stretches: Known[][] = [];
  for (const point of points) {
    const stretch = stretches.at(-1);
    const goesOn = point.time - (stretch?.at(-1)?.time ?? 0) <= interval;
    if (stretch && goesOn) stretch.push(point);
    else stretches.push([point]);
  }
  return stretches;
}

export function Chart({ label, points, interval = Infinity, format, floor, tone }: ChartProps) {
  const [pointer, setPointer] = useState<number>();
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last || first === last)
    return <div className={css.blank}>Collecting samples…</div>;
  const known = points.filter(isKnown);
  if (known.length === 0) return <div className={css.blank}>Unknown for all this time</div>;

  const peak = Math.max(...known.map(({ value }) => value));
  const top = roundUp(Math.max(peak, floor));
  const x = ({ time }: Point) => (100 * (time - first.time)) / (last.time - first.time);
  const y = ({ value }: Point) => 100 - (100 * (value ?? 0)) / top;
  const at = (point: Point) => `${x(point).toFixed(2)},${y(point).toFixed(2)}`;
  const nearest = (to: number) =>
    points.reduce((a, b) => (Math.abs(x(b) - to) < Math.abs(x(a) - to) ? b : a));
  const picked = pointer === undefined ? undefined : nearest(pointer);
  const isOneDay = new Date(first.time).toDateString() === new Date().toDateString();
  const when = ({ time }: Point) => (isOneDay ? timeOfDay(time) : dayAndTime.format(time));

  function follow({ clientX, currentTarget }: PointerEvent) {
    const box = currentTarget.getBoundingClientRect();
    setPointer((100 * (clientX - box.left)) / box.width);
  }

  return (
    <div
      role="img"
      aria-label={`${label} since ${when(first)}: at most ${format(peak)}`}
      data-tone={tone}
      className={css.chart}
    >
      <div className={css.scale}>
        <span>{format(top)}</span>
        <span>{format(top / 2)}</span>
        <span>0</span>
      </div>
      <div className={css.plot} onPointerMove={follow} onPointerLeave={() => setPointer(undefined)}>
        <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
          <path d="M0 0H100M0 50H100M0 100H100" className={css.grid} />
          {stretchesOf(known, interval).map((stretch) => {
            const [from = first, to = from] = [stretch[0], stretch.at(-1)];
            // The last point comes twice, so that a stretch of one still shows as a dot.
            const line = [...stretch, to].map(at).join(" ");
            return (
              <Fragment key={from.time}>
                <polygon points={`${x(from)},100 ${line} ${x(to)},100`} />
                <polyline points={line} />
              </Fragment>
            );
          })}
        </svg>
        {picked && (
          <>
            {isKnown(picked) && (
              <span
                className={css.marker}
                style={{ left: `${x(picked)}%`, top: `${y(picked)}%` }}
              />
            )}
            <span
              className={css.tip}
              style={{ left: `${x(picked)}%`, translate: `-${x(picked)}% -100%` }}
            >
              <strong>{isKnown(picked) ? format(picked.value) : "Unknown"}</strong> at{" "}
              {when(picked)}
            </span>
          </>
        )}
      </div>
      <div className={css.times}>
        <span>{when(first)}</span>
        <span>{when(last)}</span>
      </div>
    </div>
  );
}
