import { useMutation } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { api, call, type Schemas } from "../api/client";
import { toastFailure } from "../kit";
import { download } from "../lib/download";

export type Query = Schemas["Query"];
export type Result = Schemas["QueryResult"];

/** Runs one query or export at a time. Hanging up on the hub is what cancels it. */
export function useStudio(pipeline: string, target: string | null) {
  const line = useRef<AbortController>(null);

  function requestFor(body: Query) {
    line.current = new AbortController();
    return { params: { path: { pipeline } }, body, signal: line.current.signal };
  }

  /** Null once it is cancelled. */
  async function unlessCancelled<Reply>(reply: Promise<Reply>) {
    const signal = line.current?.signal;
    return reply.catch((error) => (signal?.aborted ? null : Promise.reject(error)));
  }

  const running = useMutation({
    gcTime: 0,
    mutationFn: (query: Query) =>
      unlessCancelled(call(api.POST("/pipelines/{pipeline}/queries", requestFor(query)))),
  });

  const exporting = useMutation({
    onError: toastFailure,
    async mutationFn({ query, exact }: { query: Query; exact: boolean }) {
      const reply = await unlessCancelled(
        api.POST("/pipelines/{pipeline}/queries/csv", {
          ...requestFor(query),
          params: { path: { pipeline }, query: { exact } },
          parseAs: "blob",
        }),
      );
      if (!reply?.data) return null;
      download(`${pipeline}-${query.target ?? "source"}${exact ? "-exact" : ""}.csv`, reply.data);
      const { headers } = reply.response;
      return {
        truncated: headers.get("Rowtide-Truncated"),
        guardedCells: Number(headers.get("Rowtide-Guarded-Cells")),
      };
    },
  });

  // biome-ignore lint/correctness/useExhaustiveDependencies: it ends with its connection.
  useEffect(
    () => () => {
      line.current?.abort();
      running.reset();
      exporting.reset();
    },
    [pipeline, target],
  );

  return {
    running,
    exporting,
    isBusy: running.isPending || exporting.isPending,
    cancel: () => line.current?.abort(),
  };
}
