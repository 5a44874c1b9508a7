import { useMemo, useState } from "react";
import { useNavigate, useSearchParams } from "react-router-dom";
import { api, call, type Schemas } from "../api/client";
import { type EntityKey, idOf, nameOf, refreshPipeline } from "../api/pipelines";
import { type Systems, WithSystems } from "../connection/WithSystems";
import type { Document } from "../forms/document";
import { useEditing, useOpened } from "../forms/editing";
import { LinkButton, Loaded, Notice, Page, toast } from "../kit";
import { entityPath, pipelinePath, usePipelineName } from "../lib/paths";
import { Mappings } from "./Mappings";
import { entryOf } from "./usePreviews";

const route = "/pipelines/{pipeline}/entities/{target}/{table}";

const read = (pipeline: string, entity: EntityKey) =>
  call(api.GET(route, { params: { path: { pipeline, ...entity } } }));

type Saved = Schemas["EntityDetail"];

const entryIn = ({ entry }: Saved) => (entry ?? {}) as Document;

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
  const { saved, values, setValues, guard, requireLatest } = useEditing(
    opened,
    () => read(pipeline, entity),
    (detail) => entryOf(entity, new Map([[id, entryIn(detail)]])),
  );
  const edits = useMemo(() => new Map([[id, values]]), [id, values]);
  const home = entityPath(pipeline, entity);
  async function save() {
    const path = { pipeline, ...entity };
    await guard((query) => api.PUT(route, { params: { path, query }, body: { entry: values } }));
    toast({ title: `The mapping of ${nameOf(entity)} is saved.` });
    navigate(home);
    await refreshPipeline(pipeline);
  }
  return (
    <>
      {values.to !== entryIn(saved).to && (
        <Notice tone="warning">
          Saving copies this table again, into its new place. The old one keeps its rows, and gets
          no more changes.
        </Notice>
      )}
      <Mappings
        {...{ pipeline, systems, keys, edits, requireLatest }}
        revision={saved.revision}
        onEdit={(edited) => setValues(entryOf(entity, edited))}
        verb="Save"
        onSave={save}
        back={<LinkButton to={home}>Cancel</LinkButton>}
      />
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
