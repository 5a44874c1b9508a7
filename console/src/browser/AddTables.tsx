import { lazy, Suspense, useMemo, useState } from "react";
import { useNavigate } from "react-router-dom";
import { useTables } from "../api/browsing";
import { api, call } from "../api/client";
import {
  type Entity,
  type EntityKey,
  idOf,
  nameOf,
  readStatus,
  refreshPipeline,
  type Status,
} from "../api/pipelines";
import { type Systems, WithSystems } from "../connection/WithSystems";
import { ActionBar } from "../forms/ActionBar";
import { useOpened, useSaved } from "../forms/editing";
import { LeaveGuard } from "../forms/LeaveGuard";
import { Steps } from "../forms/Steps";
import { useEmptying } from "../forms/useEmptying";
import { Button, Checkbox, LinkButton, Loaded, Notice, Page, Row, Spacer } from "../kit";
import { count, plural } from "../lib/format";
import { pipelinePath } from "../lib/paths";
import { Mappings } from "../mapping/Mappings";
import { WithEntities } from "../pipeline/WithEntities";
import { WithStatus } from "../pipeline/WithStatus";
import { ObjectBrowser } from "./ObjectBrowser";
import { useChoice } from "./useChoice";

const StartDialog = lazy(() => import("../start/StartDialog"));

const steps = ["Tables", "Mapping", "Start"];
const mostEntities = 20_000;

interface TargetsProps {
  all: string[];
  chosen: string[];
  onChange: (chosen: string[]) => void;
}

function TargetChoice({ all, chosen, onChange }: TargetsProps) {
  const toggled = (name: string) =>
    all.filter((other) => (other === name) !== chosen.includes(other));
  return (
    <Row role="group" aria-label="Send to" gap={3}>
      <span className="muted">Send to</span>
      {all.map((name) => (
        <Checkbox
          key={name}
          label={name}
          checked={chosen.includes(name)}
          onChange={() => onChange(toggled(name))}
        />
      ))}
    </Row>
  );
}

function Flow({ status, systems }: { status: Status; systems: Systems }) {
  const pipeline = status.name;
  const navigate = useNavigate();
  const tables = useTables(pipeline);
  const allTargets = systems.connections.targets.map(({ name }) => name);
  const [confirmed, setConfirmed] = useState<Entity[]>();
  const choice = useChoice(status, allTargets, !!confirmed);
  const { targets, setTargets, selected, setSelected, mapped, setMapped, edits, setEdits } = choice;
  const { confirming, emptyingDialog } = useEmptying();
  const [news, setNews] = useState<string>();

  // Tables that somebody else has added meanwhile keep the mapping that they were given.
  const { saved, guard, requireLatest } = useSaved(
    status,
    () => readStatus(pipeline),
    (_before, latest) => {
      const ids = new Set(latest.entities.map(idOf));
      const taken = mapped?.filter((key) => ids.has(idOf(key))) ?? [];
      if (taken.length === 0) return "They added none of these tables.";
      const kept = mapped?.filter((key) => !ids.has(idOf(key))) ?? [];
      const [first] = taken as [EntityKey];
      const others = taken.length > 1 ? ` and ${count(taken.length - 1)} more` : "";
      const told = `They have added ${nameOf(first)}${others}, which this form now leaves out.`;
      if (kept.length === 0) setNews(`Somebody has changed ${pipeline} meanwhile. ${told}`);
      setMapped(kept.length > 0 ? kept : undefined);
      return told;
    },
  );
  const existing = saved.entities;
  const { keys, added } = useMemo(() => {
    const ids = new Set(existing.map(idOf));
    const newKeys = (table: string) =>
      targets.map((target) => ({ table, target })).filter((key) => !ids.has(idOf(key)));
    const known = targets.length > 0 ? existing.map(({ table }) => table) : [];
    return {
      keys: [...selected].sort().flatMap(newKeys),
      added: new Set(known.filter((table) => newKeys(table).length === 0)),
    };
  }, [existing, selected, targets]);

  async function confirm(entities: unknown[]) {
    const path = { pipeline };
    const now = await guard((query) =>
      confirming((confirm_empty) =>
        call(
          api.POST("/pipelines/{pipeline}/entities", {
            params: { path, query },
            body: { entities, confirm_empty },
          }),
        ),
      ),
    );
    const ids = new Set(mapped?.map(idOf));
    setConfirmed(now.entities.filter((entity) => ids.has(idOf(entity))));
    await refreshPipeline(pipeline);
  }

  const isTooMany = keys.length > mostEntities;
  const tally =
    plural(selected.size, "table") +
    (allTargets.length > 1 ? `, ${plural(keys.length, "entity", "entities")}` : " selected");
  return (
    <>
      <Row gap={3}>
        <Steps
          names={steps}
          at={confirmed ? 2 : mapped ? 1 : 0}
          onBack={() => setMapped(undefined)}
        />
        <Spacer />
        {!mapped && allTargets.length > 1 && (
          <TargetChoice all={allTargets} chosen={targets} onChange={setTargets} />
        )}
      </Row>
      {choice.isRestored && <Notice>Your unsaved choice of tables is back.</Notice>}
      {mapped ? (
        <Mappings
          {...{ pipeline, systems, edits, requireLatest }}
          revision={saved.revision}
          keys={mapped}
          onEdit={setEdits}
          onKeep={(kept) => setMapped(kept.length > 0 ? kept : undefined)}
          isSaved={!!confirmed}
          verb="Confirm"
          onSave={confirm}
          back={<Button onClick={() => setMapped(undefined)}>Back</Button>}
        />
      ) : (
        <>
          {news && (
            <div role="alert">
              <Notice tone="warning">{news}</Notice>
            </div>
          )}
          <Loaded query={tables}>
            {(data) => (
              <ObjectBrowser
                {...{ selected, added }}
                tables={data}
                onSelect={setSelected}
                isRefreshing={tables.isFetching}
                onRefresh={() => tables.refetch()}
              />
            )}
          </Loaded>
          <ActionBar status={isTooMany ? `${tally}. The most is ${count(mostEntities)}.` : tally}>
            <LinkButton to={pipelinePath(pipeline)}>Cancel</LinkButton>
            <Button
              variant="primary"
              disabled={keys.length === 0 || isTooMany}
              onClick={() => setMapped(keys)}
            >
              Continue
            </Button>
          </ActionBar>
        </>
      )}
      {emptyingDialog}
      {choice.isUnsaved && (
        <LeaveGuard isKept={choice.isKept}>
          {`Your choice of ${plural(selected.size, "table")}${edits.size > 0 ? " and the mappings that you edited" : ""} will be lost.`}
        </LeaveGuard>
      )}
      {confirmed && (
        <Suspense>
          <WithEntities
            pipeline={pipeline}
            entities={confirmed}
            onClose={() => navigate(pipelinePath(pipeline), { replace: true })}
          >
            {(opened) => <StartDialog {...opened} cancel="Start later" />}
          </WithEntities>
        </Suspense>
      )}
    </>
  );
}

function Opening({ pipeline }: { pipeline: string }) {
  const opened = useOpened(() => readStatus(pipeline));
  return (
    <WithSystems pipeline={pipeline}>
      {(systems) => (
        <Loaded query={opened}>{(status) => <Flow status={status} systems={systems} />}</Loaded>
      )}
    </WithSystems>
  );
}

/** Chooses tables of the source, maps them, and offers to start them. */
export default function AddTables() {
  return (
    <WithStatus>
      {(status) => (
        <Page
          key={status.name}
          title="Add tables"
          trail={[
            { label: "Pipelines", to: "/" },
            { label: status.name, to: pipelinePath(status.name) },
          ]}
        >
          <Opening pipeline={status.name} />
        </Page>
      )}
    </WithStatus>
  );
}
