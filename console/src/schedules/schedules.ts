import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api, call, type Schemas } from "../api/client";
import { pipelineKey, refreshPipeline } from "../api/pipelines";

export type Schedule = Schemas["Schedule"];
export type Settings = Schemas["ScheduleSettings"];

export const runTitles = { verify: "Verify", copy: "Copy" };

export const readSchedules = (pipeline: string) =>
  call(api.GET("/pipelines/{pipeline}/schedules", { params: { path: { pipeline } } }));

export type ScheduleList = Awaited<ReturnType<typeof readSchedules>>;

export function useSchedules(pipeline: string) {
  return useQuery({
    queryKey: pipelineKey(pipeline, "schedules"),
    queryFn: () => readSchedules(pipeline),
    refetchInterval: 2000,
  });
}

/** The hub reads the expression, so that the times shown are those that it will keep. */
export function useNextTimes(cron: string, time_zone: string) {
  return useQuery({
    queryKey: ["cron", cron, time_zone],
    queryFn: async () => ({
      zone: time_zone,
      ...(await call(api.GET("/cron", { params: { query: { cron, time_zone } } }))),
    }),
    enabled: cron !== "" && time_zone !== "",
    placeholderData: keepPreviousData,
  });
}

/** What can be done to one schedule, as it was at that revision of the pipeline. */
export function scheduleAt(pipeline: string, schedule: string, revision: number) {
  const path = { pipeline, schedule };
  const route = "/pipelines/{pipeline}/schedules/{schedule}";
  const refresh = () => refreshPipeline(pipeline);
  return {
    save: (body: Settings, confirm_empty = false) =>
      api.PUT(route, { params: { path, query: { confirm_empty, revision } }, body }).then(refresh),
    remove: () => api.DELETE(route, { params: { path, query: { revision } } }).then(refresh),
    run: () => api.POST(`${route}/run`, { params: { path } }).then(refresh),
  };
}

/** As that zone's clocks show it. */
export function timeIn(timeZone: string | undefined, time: string): string {
  const date = new Date(time);
  const parts: Intl.DateTimeFormatOptions = {
    weekday: "short",
    day: "numeric",
    month: "short",
    year: date.getFullYear() === new Date().getFullYear() ? undefined : "numeric",
    hour: "2-digit",
    minute: "2-digit",
    second: date.getSeconds() === 0 ? undefined : "2-digit",
    timeZoneName: "short",
  };
  try {
    return date.toLocaleString(undefined, { ...parts, timeZone });
  } catch {
    return date.toLocaleString(undefined, parts); // The hub knows a zone that the browser does not.
  }
}
