import { useState } from "react";
import { useNavigate } from "react-router-dom";
import { api } from "../api/client";
import { type EntityKey, idOf, nameOf, refreshPipeline } from "../api/pipelines";
import { ActionDialog, Checkbox, ProblemCard } from "../kit";
import { pipelinePath } from "../lib/paths";
import { approvalOf } from "../pipelines/states";
import { describe, type OpenedQuestion } from "./WithEntities";

/** The request of a route that works on these entities. */
export const requestFor = (
  pipeline: string,
  entities: EntityKey[],
  query?: { revision: number },
) => ({
  params: { path: { pipeline }, ...(query && { query }) },
  body: { entities: entities.map(({ table, target }) => ({ table, target })) },
});

export function RemoveDialog({ pipeline, entities, guard, onClose }: OpenedQuestion) {
  const navigate = useNavigate();
  async function remove() {
    await guard((query) =>
      api.POST("/pipelines/{pipeline}/entities/delete", requestFor(pipeline, entities, query)),
    );
    if (location.pathname !== pipelinePath(pipeline)) navigate(pipelinePath(pipeline));
    await refreshPipeline(pipeline);
  }
  return (
    <ActionDialog
      danger
      title={`Remove ${describe(entities)}?`}
      verb="Remove"
      action={remove}
      onClose={onClose}
    >
      <p>Changes stop flowing, and the checkpoint is forgotten. What is on the target stays.</p>
      <p>
        The mapping goes too, with its masks and left-out columns. No wildcard takes the table over,
        but if you add it again, set those again.
      </p>
    </ActionDialog>
  );
}

export function ApproveDialog({ pipeline, entities, guard, onClose }: OpenedQuestion) {
  const steps = entities.flatMap((entity) => {
    const problem = approvalOf(entity);
    return problem ? [{ entity, problem }] : [];
  });
  const [wantsToKeep, setWantsToKeep] = useState(false);
  // Only rows and values can be kept, and their problems offer it.
  const mayKeep = steps.length > 0 && steps.every(({ problem }) => problem.fix.includes("--keep"));
  const keep = mayKeep && wantsToKeep;
  async function approve() {
    const { params, body } = requestFor(
      pipeline,
      steps.map(({ entity }) => entity),
    );
    const seen = [...new Set(steps.map(({ problem }) => problem.summary))];
    await guard(() =>
      api.POST("/pipelines/{pipeline}/approve", { params, body: { ...body, seen, keep } }),
    );
    await refreshPipeline(pipeline);
  }
  return (
    <ActionDialog
      wide
      danger={!keep}
      title={`Approve ${describe(entities)}?`}
      verb={keep ? "Keep them" : "Approve"}
      disabled={steps.length === 0}
      action={approve}
      onClose={onClose}
    >
      {steps.map(({ entity, problem }) => (
        <ProblemCard key={idOf(entity)} tone="warning" problem={{ ...problem, fix: "" }}>
          {entities.length > 1 && <p className="muted small">{nameOf(entity)}</p>}
        </ProblemCard>
      ))}
      <p>
        {steps.length === 0
          ? "Nothing waits for approval any more."
          : "This cannot be undone. If an edit was a mistake, cancel and take the edit back."}
      </p>
      {mayKeep && (
        <Checkbox
          label="Keep these rows and values instead"
          hint="They stay on the target for good, and Rowtide stops asking about them."
          checked={keep}
          onChange={({ target }) => setWantsToKeep(target.checked)}
        />
      )}
    </ActionDialog>
  );
}
