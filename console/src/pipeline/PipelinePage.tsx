import { Download, ListChecks, PlugZap, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { Outlet } from "react-router-dom";
import { api } from "../api/client";
import { refreshPipeline, type Status } from "../api/pipelines";
import { useHasRole, useRoleTest } from "../api/session";
import { Gate, LinkButton, Menu, Page, TabLinks, toast, toastFailure } from "../kit";
import { pipelinePath } from "../lib/paths";
import { Flow } from "../pipelines/Flow";
import { StateBadges } from "../pipelines/states";
import { ActionButton } from "./ActionButton";
import { ChecksDialog } from "./ChecksDialog";
import { DeleteDialog } from "./DeleteDialog";
import { downloadYaml } from "./exporting";
import { tabs } from "./tabs";
import { useEntityActions } from "./useEntityActions";
import { WithStatus } from "./WithStatus";

async function reconnect(pipeline: string) {
  await api.POST("/pipelines/{pipeline}/restart", { params: { path: { pipeline } } });
  toast({ title: `${pipeline} is reconnecting.` });
  await refreshPipeline(pipeline);
}

function Actions({ status: { name, entities } }: { status: Status }) {
  const [mayOperate, mayEdit] = [useHasRole("operator"), useHasRole("editor")];
  const [asked, ask] = useState<"checks" | "delete">();
  const { actionsFor, dialog } = useEntityActions(name);
  const { start, pause, verify } = actionsFor(entities, { isAll: true });
  const items = [
    verify && { ...verify, label: "Verify all" },
    mayOperate && { label: "Run checks", icon: ListChecks, onSelect: () => ask("checks") },
    mayOperate && {
      label: "Reconnect",
      icon: PlugZap,
      onSelect: () => reconnect(name).catch(toastFailure),
    },
    {
      label: "Export as YAML",
      icon: Download,
      onSelect: () => downloadYaml(name).catch(toastFailure),
    },
    mayEdit && {
      label: "Delete pipeline",
      icon: Trash2,
      danger: true,
      onSelect: () => ask("delete"),
    },
  ];
  return (
    <>
      <ActionButton action={start} of="all" variant="primary" />
      <ActionButton action={pause} of="all" />
      <Gate least="editor">
        <LinkButton to={pipelinePath(name, "/add")} icon={Plus}>
          Add tables
        </LinkButton>
      </Gate>
      <Menu label="Pipeline actions" variant="default" items={items} />
      {dialog}
      {asked === "checks" && <ChecksDialog pipeline={name} onClose={() => ask(undefined)} />}
      {asked === "delete" && <DeleteDialog pipeline={name} onClose={() => ask(undefined)} />}
    </>
  );
}

export default function PipelinePage() {
  const hasRole = useRoleTest();
  const allowed = tabs.filter(({ least }) => hasRole(least));
  return (
    <WithStatus>
      {(status) => (
        <Page
          key={status.name}
          title={status.name}
          trail={[{ label: "Pipelines", to: "/" }]}
          badge={<StateBadges state={status.health} attention={status.attention} />}
          description={<Flow source={status.source} targets={status.targets} />}
          actions={<Actions status={status} />}
        >
          <TabLinks
            label="Pipeline"
            links={allowed.map(({ label, path }) => ({
              label,
              to: pipelinePath(status.name, path),
            }))}
          />
          <Outlet />
        </Page>
      )}
    </WithStatus>
  );
}
