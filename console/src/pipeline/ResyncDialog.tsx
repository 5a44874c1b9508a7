import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { ApiError, api, call } from "../api/client";
import { type Entity, idOf, nameOf, readStatus, refreshPipeline } from "../api/pipelines";
import { ActionDialog, Checkbox, Code, Loaded, Notice, ProblemCard } from "../kit";
import { count, plural } from "../lib/format";
import { awaitsStart } from "../pipelines/states";
import { requestFor } from "./EntityDialogs";
import { describe, type OpenedQuestion } from "./WithEntities";

/** What a resync would do to an entity, besides copying it. */
interface Effect {
  entity: Entity;
  starts: boolean;
  ddl: string[];
}

async function readEffects(pipeline: string, entities: Entity[]): Promise<Effect[]> {
  const [status, preview] = await Promise.all([
    readStatus(pipeline),
    call(api.POST("/pipelines/{pipeline}/resync/preview", requestFor(pipeline, entities))),
  ]);
  const latest = new Map(status.entities.map((entity) => [idOf(entity), entity]));
  const statements = new Map(preview.entities.map((one) => [idOf(one), one.ddl]));
  return entities
    .map((entity) => latest.get(idOf(entity)) ?? entity)
    .map((entity) => ({
      entity,
      starts: awaitsStart(entity),
      ddl: statements.get(idOf(entity)) ?? [],
    }));
}

const gistOf = (effects: Effect[] = []) =>
  JSON.stringify(effects.map(({ starts, ddl }) => [starts, ddl]));

const changedMeanwhile = {
  code: "entity.changed",
  summary: "An entity or its table has changed meanwhile.",
  cause: "",
  fix: "Nothing was resynced. This dialog is now up to date. Check it, and try again.",
};

const mostChangesShown = 5;

function SchemaChanges({ effects }: { effects: Effect[] }) {
  const holds = effects
    .flatMap(({ entity: { problem } }) => (problem?.code === "schema.held" ? [problem] : []))
    .slice(0, mostChangesShown);
  const ddl = effects.flatMap((effect) => effect.ddl);
  if (holds.length + ddl.length === 0) return null;
  return (
    <>
      <p>
        It also accepts what has changed in the source's schema
        {ddl.length > 0 && `, and runs ${plural(ddl.length, "statement")} on the target`}:
      </p>
      {holds.map((problem, index) => (
        <ProblemCard key={index} tone="warning" problem={{ ...problem, fix: "" }} />
      ))}
      {ddl.length > 0 && <Code label="statements">{ddl.join("\n")}</Code>}
    </>
  );
}

/** Of a mixed selection, it leaves out those that a user has put on hold, unless asked. */
export function ResyncDialog({ pipeline, entities, revision, guard, onClose }: OpenedQuestion) {
  const query = useQuery({
    queryKey: ["resyncing", pipeline, revision, entities.map(idOf)],
    queryFn: () => readEffects(pipeline, entities),
    gcTime: 0,
  });
  const all = query.data ?? [];
  const waiting = all.filter(({ starts }) => starts);
  const isMixed = waiting.length > 0 && waiting.length < all.length;
  const [takesWaiting, setTakesWaiting] = useState(false);
  const effects = isMixed && !takesWaiting ? all.filter(({ starts }) => !starts) : all;
  const chosen = query.data ? effects.map(({ entity }) => entity) : entities;

  // Neither a pause nor a change of the source's schema gives the pipeline another revision.
  async function resync() {
    const latest = await query.refetch({ throwOnError: true });
    if (gistOf(latest.data) !== gistOf(all)) throw new ApiError(409, [changedMeanwhile]);
    await guard((asRead) =>
      api.POST("/pipelines/{pipeline}/resync", requestFor(pipeline, chosen, asRead)),
    );
    await refreshPipeline(pipeline);
  }

  const [only, another] = chosen;
  const where = only && !another ? `${only.to} on ${only.target}` : "their target tables";
  const [first, second] = waiting;
  const stopped =
    first && !second
      ? `${nameOf(first.entity)} is ${first.entity.reason === "paused" ? "paused" : "not running"}`
      : `${count(waiting.length)} entities are paused or not running`;
  return (
    <ActionDialog
      wide
      danger
      title={`Resync ${describe(chosen)}?`}
      verb="Resync"
      disabled={!query.data}
      action={resync}
      onClose={onClose}
    >
      <p>Every row is copied again. The target stays readable throughout.</p>
      <Notice tone="warning">
        Every row that the source lacks is then deleted from {where}, also those that Rowtide did
        not write. No further approval is asked for.
      </Notice>
      {waiting.length > 0 && !isMixed && (
        <Notice tone="warning">
          {stopped}. A resync starts {second ? "them" : "it"}, and changes are followed from then
          on.
        </Notice>
      )}
      {isMixed && (
        <Checkbox
          label={`Also resync and start ${plural(waiting.length, "entity", "entities")} on hold`}
          hint={`${stopped}, and otherwise ${second ? "stay" : "stays"} so.`}
          checked={takesWaiting}
          onChange={({ target }) => setTakesWaiting(target.checked)}
        />
      )}
      <Loaded query={query}>{() => <SchemaChanges effects={effects} />}</Loaded>
    </ActionDialog>
  );
}
