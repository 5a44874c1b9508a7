import { useMemo, useState } from "react";
import { useNavigate, useSearchParams } from "react-router-dom";
import { api, call, type Schemas } from "../api/client";
import { type EntityKey, idOf, nameOf, refreshPipeline } from "../api/pipelines";
import { type Systems, WithSystems } from "../connection/WithSystems";
import type { Document } from "../forms/document";
import { useKept, useRestored } from "../forms/drafts";
import { useEditing, useOpened } from "../forms/editing";
import { LeaveGuard } from "../forms/LeaveGuard";
import { useEmptying } from "../forms/useEmptying";
import { LinkButton, Loaded, Notice, Page, toast } from "../kit";
import { entityPath, pipelinePath, usePipelineName } from "../lib/paths";
import { Mappings } from "./Mappings";
import { entryOf } from "./usePreviews";

const route = "/pipelines/{pipeline}/entities/{target}/{table}";

const read = (pipeline: string, entity: EntityKey) =>
  call(api.GET(route, { params: { path: { pipeline, ...entity } } }));

type Saved = Schemas["EntityDetail"];

const entryIn = ({ entry }: Saved) => (entry ?? {}) as Document;

/** With what the user had read, so that the edits that others have made since are noticed. */
interface Draft {
  base: Pick<Saved, "revision" | "entry">;
  values: Document;
}

interface Props {
  pipeline: string;
  entity: EntityKey;
  opened: Saved;
  systems: Systems;
}

function Form({ pipeline, entity, opened, systems }: Props) {
  const navigate = useNavigate();
  const [keys] = useState([entity]);
  const id = idOf(entity);
  const form = `${pipeline}/mapping/${id}`;
  const restored = useRestored<Draft>(form);
  const { saved, values, isEdited, setValues, guard, requireLatest } = useEditing(
    { ...opened, ...restored?.base },
    () => read(pipeline, entity),
    (detail) => entryOf(entity, new Map([[id, entryIn(detail)]])),
    restored?.values,
  );
  const { revision, entry } = saved;
  const draft = useMemo(
    () => (isEdited ? ({ base: { revision, entry }, values } satisfies Draft) : undefined),
    [isEdited, revision, entry, values],
  );
  const isKept = useKept(form, draft);
  const { confirming, emptyingDialog } = useEmptying();
  const edits = useMemo(() => new Map([[id, values]]), [id, values]);
  const home = entityPath(pipeline, entity);
  async function save() {
    const path = { pipeline, ...entity };
    await guard((query) =>
      confirming((confirm_empty) =>
        api.PUT(route, { params: { path, query }, body: { entry: values, confirm_empty } }),
      ),
    );
    toast({ title: `The mapping of ${nameOf(entity)} is saved.` });
    navigate(home, { replace: true });
    await refreshPipeline(pipeline);
  }
  return (
    <>
      {restored && <Notice>Your unsaved edits are back.</Notice>}
      {values.to !== entryIn(saved).to && (
        <Notice tone="warning">
          Saving copies this table again, into its new place. The old one keeps its rows, and gets
          no more changes.
        </Notice>
      )}
      <Mappings
        {...{ pipeline, systems, keys, edits, requireLatest }}
        revision={revision}
        onEdit={(edited) => setValues(entryOf(entity, edited))}
        verb="Save"
        onSave={save}
        back={<LinkButton to={home}>Cancel</LinkButton>}
      />
      {emptyingDialog}
      {isEdited && (
        <LeaveGuard isKept={isKept}>Your edits of this mapping will be lost.</LeaveGuard>
      )}
    </>
  );
}

export default function EditMapping() {
  const pipeline = usePipelineName();
  const [query] = useSearchParams();
  const entity = { table: query.get("table") ?? "", target: query.get("target") ?? "" };
  const opened = useOpened(() => read(pipeline, entity), pipeline, entity);
  return (
    <Page
      key={idOf(entity)}
      title="Edit mapping"
      trail={[
        { label: "Pipelines", to: "/" },
        { label: pipeline, to: pipelinePath(pipeline) },
      ]}
    >
      <WithSystems pipeline={pipeline}>
        {(systems) => (
          <Loaded query={opened}>
            {(detail) => <Form {...{ pipeline, entity, systems }} opened={detail} />}
          </Loaded>
        )}
      </WithSystems>
    </Page>
  );
}
