import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api, call } from "../api/client";
import { pipelineKey } from "../api/pipelines";

/** What the charts can show. Each id is its length in minutes. */
export const spans = [
  { id: "5", label: "5 min" },
  { id: "15", label: "15 min" },
  { id: "60", label: "1 h" },
  { id: "1440", label: "Day" },
  { id: "10080", label: "Week" },
];

/** The samples of the last minutes, and the milliseconds between two that have no gap. */
export function useHistory(pipeline: string, minutes: number) {
  const span = minutes > 1440 ? "week" : minutes > 60 ? "day" : "hour";
  const { data } = useQuery({
    queryKey: pipelineKey(pipeline, "history", span),
    queryFn: () =>
      call(
        api.GET("/pipelines/{pipeline}/history", {
          params: { path: { pipeline }, query: { span } },
        }),
      ),
    placeholderData: keepPreviousData,
    refetchInterval: span === "hour" ? 5000 : 60_000,
  });
  const all = (data?.samples ?? []).map((sample) => ({ ...sample, time: Date.parse(sample.time) }));
  // The browser's clock may differ from the hub's.
  const since = (all.at(-1)?.time ?? 0) - minutes * 60_000;
  return {
    samples: all.filter(({ time }) => time > since),
    interval: (data?.interval_seconds ?? 0) * 1000,
  };
}
