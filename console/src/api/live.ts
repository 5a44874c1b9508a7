import { useEffect, useState } from "react";
import { cache, sessionKey } from "./cache";
import { type Notification, notificationsKey } from "./notifications";
import {
  type Entity,
  type EntityKey,
  idOf,
  pipelineKey,
  pipelinesKey,
  type Status,
  type Summary,
} from "./pipelines";

const firstRetryDelay = 500;
const retryDelay = 2000;

function takePipelines({ pipelines }: { pipelines: Summary[] }) {
  cache.setQueryData(pipelinesKey, pipelines);
  for (const summary of pipelines) {
    const key = pipelineKey(summary.name, "status");
    cache.setQueryData<Status>(key, (status) => status && { ...status, ...summary });
  }
}

/** Opens a stream whose events keep the cache up to date. */
function listen(pipeline: string | undefined, onNotification: (news: Notification) => void) {
  const stream = new EventSource(
    `/api/v1/events?${new URLSearchParams(pipeline ? { pipeline } : {})}`,
  );
  const on = <Data>(name: string, take: (data: Data) => void) =>
    stream.addEventListener(name, (event) => take(JSON.parse(event.data)));

  on("pipelines", takePipelines);
  on("notification", (news: Notification) => {
    cache.invalidateQueries({ queryKey: notificationsKey });
    onNotification(news);
  });
  if (!pipeline) return stream;

  const entities = new Map<string, Entity>();
  on("entities", ({ changed, removed }: { changed: Entity[]; removed: EntityKey[] }) => {
    for (const entity of changed) entities.set(idOf(entity), entity);
    for (const entity of removed) entities.delete(idOf(entity));
    const summary = cache
      .getQueryData<Summary[]>(pipelinesKey)
      ?.find(({ name }) => name === pipeline);
    if (!summary) return;
    // A reply that is still on its way would be older than this, and no event would mend it.
    const queryKey = pipelineKey(pipeline, "status");
    cache.cancelQueries({ queryKey });
    cache.setQueryData<Status>(queryKey, { ...summary, entities: [...entities.values()] });
  });
  on("job", () => {
    for (const part of ["jobs", "quarantine"])
      cache.invalidateQueries({ queryKey: pipelineKey(pipeline, part) });
  });
  return stream;
}

/** Follows the hub's events, with the entities of `pipeline`. False while the hub is out of reach. */
export function useLive(
  pipeline: string | undefined,
  onNotification: (news: Notification) => void,
) {
  const [isLive, setLive] = useState(true);
  useEffect(() => {
    let stream: EventSource | undefined;
    let timer: number | undefined;

    function disconnect() {
      clearTimeout(timer);
      stream?.close();
    }

    function connect(hasMissedEvents: boolean) {
      let hasOpened = false;
      disconnect();
      // A browser allows six connections to a host, so hidden tabs give theirs up.
      if (document.hidden) return;
      stream = listen(pipeline, onNotification);
      stream.onopen = () => {
        hasOpened = true;
        setLive(true);
        if (hasMissedEvents) cache.invalidateQueries({ queryKey: notificationsKey });
      };
      stream.onerror = () => {
        disconnect();
        // A stream also ends with its session or its pipeline, so only a failed attempt is an outage.
        setLive(hasOpened);
        cache.invalidateQueries({ queryKey: sessionKey });
        cache.invalidateQueries({ queryKey: pipelinesKey });
        timer = window.setTimeout(reconnect, hasOpened ? firstRetryDelay : retryDelay);
      };
    }

    const reconnect = () => connect(true);
    connect(false);
    document.addEventListener("visibilitychange", reconnect);
    return () => {
      document.removeEventListener("visibilitychange", reconnect);
      disconnect();
    };
  }, [pipeline, onNotification]);
  return isLive;
}
