import { useQuery } from "@tanstack/react-query";
import { UserRound } from "lucide-react";
import { api, call, type Schemas } from "../api/client";
import { useNotifications } from "../api/notifications";
import { pipelineKey } from "../api/pipelines";
import { Card, Loaded, ShowOlder } from "../kit";
import { sentenceCase } from "../lib/format";
import { usePipelineName } from "../lib/paths";
import { Event, Events, NotificationEvent } from "../notifications/Events";

const deeds: Record<string, string> = {
  create_pipeline: "created the pipeline",
  put_pipeline: "saved the pipeline",
  restart_pipeline: "reconnected the pipeline",
  add_entities: "added entities",
  edit_entities: "changed entities",
  put_entity: "changed an entity",
  delete_entities: "removed entities",
  delete_entity: "removed an entity",
  start_entities: "started entities",
  pause_entities: "paused entities",
  copy_entities: "began a copy",
  resync_entities: "began a resync",
  approve_entities: "answered a request for approval",
  verify_entities: "began a verification",
  wait_for_entities: "waited for entities to catch up",
  repair_entities: "began a repair",
  retry_quarantine: "retried quarantined rows",
  discard_quarantine: "discarded quarantined rows",
  cancel_job: "cancelled a job",
  put_schedule: "saved a schedule",
  delete_schedule: "removed a schedule",
  run_schedule: "ran a schedule",
};

function Deed({ entry: { user, action, subject, detail, time } }: { entry: Schemas["Activity"] }) {
  const title = `${user} ${deeds[action] ?? `called ${sentenceCase(action)}`}`;
  const [, ...within] = subject.split("/");
  return (
    <Event
      icon={UserRound}
      tone="neutral"
      time={time}
      title={title}
      about={detail.replace(/^all\b/, "All entities").replaceAll(" -> ", " → ") || within.join("/")}
    />
  );
}

export default function Timeline() {
  const pipeline = usePipelineName();
  const notifications = useNotifications({ pipeline: [pipeline] });
  const activity = useQuery({
    queryKey: pipelineKey(pipeline, "activity"),
    queryFn: async () =>
      (await call(api.GET("/activity", { params: { query: { pipeline, limit: 1000 } } }))).entries,
    refetchInterval: 15_000,
  });
  return (
    <Loaded query={activity}>
      {(entries) => (
        <Loaded query={notifications}>
          {(told) => {
            // Deeds from before the oldest notification wait for the page that reaches them.
            const since = notifications.hasNextPage ? (told.at(-1)?.time ?? "") : "";
            const events = [...told, ...entries.filter(({ time }) => time >= since)];
            return (
              <Card flush>
                <Events>
                  {events
                    .sort((a, b) => Date.parse(b.time) - Date.parse(a.time))
                    .map((event) =>
                      "kind" in event ? (
                        <NotificationEvent key={event.id} notification={event} />
                      ) : (
                        <Deed key={`deed ${event.id}`} entry={event} />
                      ),
                    )}
                </Events>
                <ShowOlder query={notifications} />
              </Card>
            );
          }}
        </Loaded>
      )}
    </Loaded>
  );
}
