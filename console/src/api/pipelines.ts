import { useQuery } from "@tanstack/react-query";
import { cache } from "./cache";
import { api, call, type Schemas } from "./client";

export type Entity = Schemas["Entity"];
export type EntityState = Entity["state"];
export type EntityKey = Pick<Entity, "table" | "target">;
export type Status = Schemas["PipelineStatus"];
export type Summary = Schemas["PipelineSummary"];

/** Whatever is read about one pipeline has a key that starts like this. */
export const pipelineKey = (pipeline: string, ...rest: unknown[]) => [
  "pipeline",
  pipeline,
  ...rest,
];

export const pipelinesKey = ["pipelines"];

export const idOf = (entity: EntityKey) => `${entity.target}/${entity.table}`;

export const nameOf = (entity: EntityKey) => `${entity.table} → ${entity.target}`;

/** To be called after changing a pipeline. */
export async function refreshPipeline(pipeline: string): Promise<void> {
  await Promise.all([
    cache.invalidateQueries({ queryKey: pipelineKey(pipeline) }),
    cache.invalidateQueries({ queryKey: pipelinesKey }),
  ]);
}

/** Live. */
export function usePipelines() {
  return useQuery({
    queryKey: pipelinesKey,
    queryFn: async () => (await call(api.GET("/pipelines"))).pipelines,
  });
}

export const readStatus = (pipeline: string) =>
  call(api.GET("/pipelines/{pipeline}/status", { params: { path: { pipeline } } }));

/** Live under /pipelines/:pipeline. */
export function useStatus(pipeline: string) {
  return useQuery({
    queryKey: pipelineKey(pipeline, "status"),
    queryFn: () => readStatus(pipeline),
  });
}
