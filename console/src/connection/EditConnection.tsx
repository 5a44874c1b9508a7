import { Trash2 } from "lucide-react";
import { useState } from "react";
import { useMatch, useNavigate, useParams } from "react-router-dom";
import { browsingKey } from "../api/browsing";
import { cache } from "../api/cache";
import { api, call, type Schemas } from "../api/client";
import { refreshPipeline } from "../api/pipelines";
import { type Catalog, type Connections, connectorNamed } from "../api/systems";
import { NotFound } from "../app/Mishaps";
import { type Document, documentAt, isTrue, valueAt, withValue } from "../forms/document";
import { useEditing, useOpened } from "../forms/editing";
import { LeaveGuard } from "../forms/LeaveGuard";
import { useEmptying } from "../forms/useEmptying";
import { ActionDialog, Button, LinkButton, Loaded, Notice, Page, toast } from "../kit";
import { pipelinePath, usePipelineName } from "../lib/paths";
import { ConnectionForm, type Way } from "./ConnectionForm";
import { connectionOf, type Draft, draftOf, newDraft, unusedName } from "./draft";
import { CopyOnlyField, TargetNameField } from "./fields";
import { Tiles } from "./Tiles";
import { WithSystems } from "./WithSystems";

type Saved = Schemas["Pipeline"];

interface Props {
  catalog: Catalog;
  connections: Connections;
  opened: Saved;
}

const read = (pipeline: string) =>
  call(api.GET("/pipelines/{pipeline}", { params: { path: { pipeline } } }));

/** Edits part of the pipeline's document. The rest is as the form last read it. */
function usePipelineForm<Values>(opened: Saved, valuesOf: (document: Document) => Values) {
  const navigate = useNavigate();
  const pipeline = opened.name;
  const home = pipelinePath(pipeline, "/configuration");
  const { confirming, emptyingDialog } = useEmptying();
  const { saved, values, isEdited, set, guard } = useEditing(
    opened,
    () => read(pipeline),
    ({ document }) => valuesOf(document as Document),
  );
  const requestOf = (document: Document, query: { revision: number; confirm_empty?: boolean }) => ({
    params: { path: { pipeline }, query },
    body: { document },
  });
  const preview = (document: Document) =>
    guard((query) => call(api.POST("/pipelines/{pipeline}/preview", requestOf(document, query))));
  async function save(document: Document) {
    await guard((query) =>
      confirming((confirm_empty) =>
        api.PUT("/pipelines/{pipeline}", requestOf(document, { ...query, confirm_empty })),
      ),
    );
    cache.removeQueries({ queryKey: browsingKey(pipeline) });
    toast({ title: `${pipeline} is saved.` });
    navigate(home, { replace: true });
    await refreshPipeline(pipeline);
  }
  /** What a ConnectionForm needs to save `document`. */
  const saving = (document: Document) => ({
    change: { document, preview },
    ways: [{ verb: "save", go: () => save(document) }] as [Way],
    back: <LinkButton to={home}>Cancel</LinkButton>,
  });
  const dialogs = (
    <>
      {emptyingDialog}
      {isEdited && <LeaveGuard>What you typed will be lost.</LeaveGuard>}
    </>
  );
  return { document: saved.document as Document, values, set, save, saving, dialogs };
}

function EditSource({ catalog, connections, opened }: Props) {
  const connector = connectorNamed(catalog, connections.source.connector);
  const { document, values, set, saving, dialogs } = usePipelineForm(opened, (saved) => ({
    source: draftOf(connector, documentAt(saved, ["source"])),
    follow: valueAt(saved, ["follow"]),
  }));
  const { source: draft, follow } = values;
  const isAsOpened = follow === (opened.document as Document).follow;
  const copyOnly = isAsOpened ? !connections.follows : !isTrue(String(follow ?? "true"));
  return (
    <>
      <ConnectionForm
        {...{ catalog, draft, copyOnly }}
        side="source"
        onChange={(source) => set({ source })}
        stored={{ pipeline: opened.name }}
        {...saving({ ...withValue(document, ["follow"], follow), source: connectionOf(draft) })}
      >
        <CopyOnlyField
          value={copyOnly}
          onChange={(isOn) => set({ follow: isOn ? "false" : undefined })}
        />
      </ConnectionForm>
      {dialogs}
    </>
  );
}

function EditTarget(props: Props & { target: string; connector: string }) {
  const { catalog, connections, opened, target, connector } = props;
  const path = ["targets", target];
  // If somebody removes the target meanwhile, the form keeps it, and saving adds it again.
  const connectionIn = (saved: Document) =>
    documentAt(valueAt(saved, path) ? saved : (opened.document as Document), path);
  const {
    document,
    values: draft,
    set,
    save,
    saving,
    dialogs,
  } = usePipelineForm(opened, (saved) =>
    draftOf(connectorNamed(catalog, connector), connectionIn(saved)),
  );
  const [isRemoving, setRemoving] = useState(false);
  const remove = connections.targets.length > 1 && (
    <Button small icon={Trash2} onClick={() => setRemoving(true)}>
      Remove
    </Button>
  );
  return (
    <>
      {!valueAt(document, path) && (
        <Notice tone="warning">Somebody has removed this target. Saving adds it again.</Notice>
      )}
      <ConnectionForm
        {...{ catalog, draft }}
        side="target"
        onChange={set}
        stored={{ pipeline: opened.name, target }}
        headActions={remove}
        {...saving(withValue(document, path, connectionOf(draft)))}
      />
      {isRemoving && (
        <ActionDialog
          danger
          title={`Remove the target ${target}?`}
          verb="Remove"
          action={() => save(withValue(document, path, undefined))}
          onClose={() => setRemoving(false)}
        >
          <p>Its tables stay. The hub refuses while an entity names it, so remove those first.</p>
        </ActionDialog>
      )}
      {dialogs}
    </>
  );
}

function AddTarget({ catalog, opened }: Props) {
  const { document, saving, dialogs } = usePipelineForm(opened, () => ({}));
  const taken = Object.keys(documentAt(document, ["targets"]));
  const [draft, setDraft] = useState<Draft>();
  const [name, setName] = useState("");
  if (!draft) {
    return (
      <Tiles
        side="target"
        connectors={catalog.connectors}
        onChoose={(connector) => {
          setDraft(newDraft(connector));
          setName(unusedName(connector.name, taken));
        }}
      />
    );
  }
  return (
    <>
      <ConnectionForm
        {...{ catalog, draft }}
        side="target"
        onChange={setDraft}
        headActions={
          <Button small onClick={() => setDraft(undefined)}>
            Change system
          </Button>
        }
        {...saving(withValue(document, ["targets", name], connectionOf(draft)))}
      >
        <TargetNameField value={name} taken={taken} onChange={setName} />
      </ConnectionForm>
      {dialogs}
      {draft.hosts && <LeaveGuard>What you typed will be lost.</LeaveGuard>}
    </>
  );
}

function Form({ side, target, ...props }: Props & { side?: string; target?: string }) {
  if (side === "source") return <EditSource {...props} />;
  if (target === undefined) return <AddTarget {...props} />;
  const known = props.connections.targets.find(({ name }) => name === target);
  if (!known) return <NotFound title={`${props.opened.name} has no target ${target}`} />;
  return <EditTarget {...props} target={target} connector={known.connector} />;
}

/** The wizard's form, for the source, a target or a new target of a saved pipeline. */
export default function EditConnection() {
  const pipeline = usePipelineName();
  const { target } = useParams();
  const side = useMatch("/pipelines/:pipeline/source/edit") ? "source" : "target";
  const opened = useOpened(() => read(pipeline), pipeline, side, target);
  const ofTarget = target === undefined ? "Add a target" : `Edit the target ${target}`;
  return (
    <Page
      title={side === "source" ? "Edit the source" : ofTarget}
      trail={[
        { label: "Pipelines", to: "/" },
        { label: pipeline, to: pipelinePath(pipeline, "/configuration") },
      ]}
      description="Saving restarts the pipeline. The test says first if anything will be copied or deleted."
    >
      <WithSystems pipeline={pipeline}>
        {(systems) => (
          <Loaded query={opened}>
            {(data) => <Form {...systems} opened={data} side={side} target={target} />}
          </Loaded>
        )}
      </WithSystems>
    </Page>
  );
}
