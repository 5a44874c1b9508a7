import { useMutation } from "@tanstack/react-query";
import { Columns3, Pause, Play, RefreshCw, ScanSearch, ShieldCheck, Trash2 } from "lucide-react";
import { type ComponentType, lazy, type ReactNode, Suspense, useState } from "react";
import { useNavigate } from "react-router-dom";
import { api, call } from "../api/client";
import { type Entity, refreshPipeline } from "../api/pipelines";
import { useHasRole } from "../api/session";
import { type MenuItem, toastFailure } from "../kit";
import { entityPath, pipelinePath } from "../lib/paths";
import { approvalOf, awaitsStart } from "../pipelines/states";
import { ApproveDialog, RemoveDialog, requestFor } from "./EntityDialogs";
import { ResyncDialog } from "./ResyncDialog";
import { type OpenedQuestion, WithEntities } from "./WithEntities";

const StartDialog = lazy(() => import("../start/StartDialog"));

/**
 * What the user's role may do with some entities. The caller renders `dialog`, somewhere that
 * outlives a row, which moves when its entity's state changes.
 */
export function useEntityActions(pipeline: string) {
  const navigate = useNavigate();
  const [mayOperate, mayEdit] = [useHasRole("operator"), useHasRole("editor")];
  const [dialog, setDialog] = useState<ReactNode>();
  const ask = (Ask: ComponentType<OpenedQuestion>, entities: Entity[]) =>
    setDialog(
      <Suspense>
        <WithEntities pipeline={pipeline} entities={entities} onClose={() => setDialog(null)}>
          {(opened) => <Ask {...opened} />}
        </WithEntities>
      </Suspense>,
    );

  const requestOn = (entities?: Entity[]) =>
    entities ? requestFor(pipeline, entities) : { params: { path: { pipeline } }, body: {} };
  const pausing = useMutation({
    mutationFn: (entities?: Entity[]) =>
      api.POST("/pipelines/{pipeline}/pause", requestOn(entities)),
    onSuccess: () => refreshPipeline(pipeline),
    onError: toastFailure,
  });
  const verifying = useMutation({
    mutationFn: (entities?: Entity[]) =>
      call(api.POST("/pipelines/{pipeline}/verify", requestOn(entities))),
    onSuccess: (job) => navigate(pipelinePath(pipeline, `/jobs?job=${job.id}`)),
    onError: toastFailure,
  });

  /** `isAll` also reaches the tables that a wildcard has yet to find. */
  function actionsFor(entities: Entity[], { isAll = false } = {}) {
    const waiting = entities.filter(awaitsStart);
    const running = entities.filter((entity) => !awaitsStart(entity));
    const unapproved = entities.filter(approvalOf);
    const [first, second] = entities;
    return {
      approve: mayEdit &&
        unapproved.length > 0 && {
          label: "Approve",
          icon: ShieldCheck,
          onSelect: () => ask(ApproveDialog, unapproved),
        },
      start: mayOperate &&
        waiting.length > 0 && {
          label: "Start",
          icon: Play,
          onSelect: () => ask(StartDialog, waiting),
        },
      pause: mayOperate &&
        running.length > 0 && {
          label: "Pause",
          icon: Pause,
          onSelect: () => pausing.mutate(isAll ? undefined : running),
        },
      verify: mayOperate &&
        !!first && {
          label: "Verify",
          icon: ScanSearch,
          onSelect: () => verifying.mutate(isAll ? undefined : entities),
        },
      edit: mayEdit &&
        !!first &&
        !second && {
          label: "Edit mapping",
          icon: Columns3,
          onSelect: () => navigate(entityPath(pipeline, first, "/mapping")),
        },
      resync: mayEdit &&
        !!first && {
          label: "Resync",
          icon: RefreshCw,
          onSelect: () => ask(ResyncDialog, entities),
        },
      remove: mayEdit &&
        !!first && {
          label: "Remove",
          icon: Trash2,
          danger: true,
          onSelect: () => ask(RemoveDialog, entities),
        },
    } satisfies Record<string, MenuItem | false>;
  }

  return { actionsFor, dialog };
}

export type EntityActions = ReturnType<ReturnType<typeof useEntityActions>["actionsFor"]>;
