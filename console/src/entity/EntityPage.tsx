import { useSearchParams } from "react-router-dom";
import type { Entity, Status } from "../api/pipelines";
import { NotFound } from "../app/Mishaps";
import { Card, Code, Columns, Facts, Menu, Notice, Page, ProblemCard, Stat, Stats } from "../kit";
import { count, plural, rate } from "../lib/format";
import { pipelinePath } from "../lib/paths";
import { ActionButton } from "../pipeline/ActionButton";
import { CopyProgress } from "../pipeline/CopyProgress";
import { FixButton } from "../pipeline/FixButton";
import { type EntityActions, useEntityActions } from "../pipeline/useEntityActions";
import { WithStatus } from "../pipeline/WithStatus";
import { approvalOf, holdReason, lagText, StateBadges } from "../pipelines/states";
import { EntitySettings } from "./EntitySettings";
import { Quarantine } from "./Quarantine";
import { Verification } from "./Verification";

interface Props {
  status: Status;
  entity: Entity;
}

function Troubles({ status, entity, actions }: Props & { actions: EntityActions }) {
  const problem = entity.problem ?? status.problem;
  const isWaiting = entity.state === "hold" || approvalOf(entity);
  return (
    <>
      {problem && (
        <ProblemCard problem={problem} tone={isWaiting ? "warning" : "danger"}>
          <FixButton problem={problem} actions={actions} />
        </ProblemCard>
      )}
      {entity.state === "hold" && !entity.problem && <Notice>{holdReason(entity)}.</Notice>}
      {entity.warnings.map((warning) => (
        <ProblemCard key={JSON.stringify(warning)} tone="warning" problem={warning}>
          <FixButton problem={warning} actions={actions} />
        </ProblemCard>
      ))}
    </>
  );
}

function Checkpoint({ status, entity }: Props) {
  const adjusted = Object.entries(entity.adjusted).map(
    ([column, uses]) => `${column}: ${count(uses)}`,
  );
  return (
    <Card title="Checkpoint" description="Where it resumes after a pause or a crash.">
      <Facts
        facts={[
          [
            "Place in the journal",
            entity.checkpoint === null ? "None yet" : count(entity.checkpoint),
          ],
          [
            "Yet to apply",
            entity.changes_to_apply === null
              ? "Unknown"
              : plural(entity.changes_to_apply, "change"),
          ],
          status.position !== null && [
            "Source read up to",
            <code key="position">{status.position}</code>,
          ],
          entity.in_step === false && ["In step with the other tables", "No"],
          entity.resync_reason !== null && ["Reason for resync", entity.resync_reason],
          adjusted.length > 0 && ["Values adjusted to fit", adjusted.join(", ")],
        ]}
      />
    </Card>
  );
}

function Details({ status, entity }: Props) {
  const pipeline = status.name;
  const { actionsFor, dialog } = useEntityActions(pipeline);
  const actions = actionsFor([entity]);
  const { approve, start, pause, edit, resync, remove } = actions;
  return (
    <Page
      title={entity.table}
      trail={[
        { label: "Pipelines", to: "/" },
        { label: pipeline, to: pipelinePath(pipeline) },
      ]}
      badge={<StateBadges {...entity} />}
      description={`To ${entity.to} on ${entity.target}`}
      actions={
        <>
          <ActionButton action={approve} variant="primary" />
          <ActionButton action={start || pause} variant={start ? "primary" : "default"} />
          <ActionButton action={edit} />
          <Menu label="Entity actions" variant="default" items={[resync, remove]} />
        </>
      }
    >
      <Troubles status={status} entity={entity} actions={actions} />
      <Card>
        <Stats>
          <Stat label="Rate" value={rate(entity.per_second)} />
          <Stat label="Lag" value={lagText(entity.lag_ms)} />
          <Stat label="Rows copied" value={count(entity.rows_copied)} />
          <Stat label="Changes applied" value={count(entity.changes_applied)} />
        </Stats>
        {entity.copy && <CopyProgress table={entity.table} copy={entity.copy} />}
      </Card>
      {entity.schema_change && (
        <Card title="Last schema change">
          <Code label="the change">{entity.schema_change}</Code>
        </Card>
      )}
      {entity.quarantined !== "0" && <Quarantine pipeline={pipeline} entity={entity} />}
      <Verification pipeline={pipeline} entity={entity} />
      <Columns>
        <EntitySettings pipeline={pipeline} revision={status.revision} entity={entity} />
        <Checkpoint status={status} entity={entity} />
      </Columns>
      {dialog}
    </Page>
  );
}

export default function EntityPage() {
  const [query] = useSearchParams();
  const [table, target] = [query.get("table"), query.get("target")];
  return (
    <WithStatus>
      {(status) => {
        const entity = status.entities.find(
          (each) => each.table === table && each.target === target,
        );
        if (!entity) return <NotFound title={`${status.name} has no such entity`} />;
        return <Details key={`${target}/${table}`} status={status} entity={entity} />;
      }}
    </WithStatus>
  );
}
