import { skipToken, useQuery } from "@tanstack/react-query";
import { api, call, type Schemas } from "./client";
import { type EntityKey, pipelineKey } from "./pipelines";

export type Job = Schemas["Job"];

// An event says when a recent job changes, but may overtake the reply that says it is running.
// Nothing says when an old job's result is outdated.
const pollingOf = (jobs: Job[] = []) =>
  jobs.some((job) => job.state === "running") ? 1000 : 10_000;

/** The newest first, without their results. */
export function useJobs(pipeline: string, entity?: EntityKey) {
  const query = entity && { table: entity.table, target: entity.target };
  return useQuery({
    queryKey: pipelineKey(pipeline, "jobs", query),
    queryFn: async () =>
      (await call(api.GET("/pipelines/{pipeline}/jobs", { params: { path: { pipeline }, query } })))
        .jobs,
    refetchInterval: ({ state }) => pollingOf(state.data),
  });
}

/** A result may be large, so it is read again only once the list of jobs shows that it changed. */
export function useJob(pipeline: string, job: string | undefined, jobs: Job[] | undefined) {
  const listed = jobs?.find(({ id }) => id === job);
  return useQuery({
    queryKey: pipelineKey(pipeline, "job", job, listed?.state, listed?.outdated),
    placeholderData: (earlier) => (earlier?.id === job ? earlier : undefined),
    queryFn: job
      ? () =>
          call(api.GET("/pipelines/{pipeline}/jobs/{job}", { params: { path: { pipeline, job } } }))
      : skipToken,
  });
}
