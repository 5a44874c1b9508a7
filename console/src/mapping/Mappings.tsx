import { useMutation } from "@tanstack/react-query";
import { RefreshCw } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { browsingKey } from "../api/browsing";
import { cache } from "../api/cache";
import { type EntityKey, idOf } from "../api/pipelines";
import type { Systems } from "../connection/WithSystems";
import { ActionBar } from "../forms/ActionBar";
import { Consequences, consequencesOf, isGrave } from "../forms/Consequences";
import type { Document } from "../forms/document";
import { ActionDialog, Button, Card, Failure, Finding, Spinner, Stack } from "../kit";
import { count, plural } from "../lib/format";
import { EntityPicker } from "./EntityPicker";
import css from "./Mapping.module.css";
import { MappingEditor } from "./MappingEditor";
import { Counts, ProblemList } from "./Problems";
import { type Edits, entryOf, previewsKey, usePreviews } from "./usePreviews";

export type { Edits };

interface Props {
  pipeline: string;
  /** The one that the form read. */
  revision: number;
  requireLatest: () => Promise<void>;
  systems: Systems;
  /** At least one. */
  keys: EntityKey[];
  edits: Edits;
  onEdit: (edits: Edits) => void;
  /** Lets the user leave some out. */
  onKeep?: (keys: EntityKey[]) => void;
  verb: string;
  onSave: (entries: Document[]) => Promise<unknown>;
  isSaved?: boolean;
  back: ReactNode;
}

/** The mappings of some entities, one on screen at a time, and all of them checked. */
export function Mappings(props: Props) {
  const { pipeline, systems, keys, edits, onEdit, onKeep, verb, onSave, isSaved, back } = props;
  const [chosen, choose] = useState<EntityKey>();
  const current = (chosen && keys.includes(chosen) ? chosen : keys[0]) as EntityKey;
  const copyOnly = !systems.connections.follows;
  const { verdictOf, general, isChecking } = usePreviews({
    pipeline,
    revision: props.revision,
    keys,
    edits,
    current,
    copyOnly,
  });
  const consequences = consequencesOf(
    keys.map((key) => ({ ...key, warnings: verdictOf(key)?.warnings ?? [] })),
  );
  const [isAsking, setAsking] = useState(false);
  const saving = useMutation({
    async mutationFn({ isConfirmed }: { isConfirmed: boolean }) {
      if (isConfirmed || !consequences.some(isGrave)) {
        await onSave(keys.map((key) => entryOf(key, edits)));
      } else {
        await props.requireLatest();
        setAsking(true);
      }
    },
  });

  const verdicts = keys.map(verdictOf).filter((verdict) => verdict !== undefined);
  const total = (kind: "errors" | "warnings") =>
    verdicts.reduce((sum, verdict) => sum + verdict[kind].length, general[kind].length);
  const isFaulty = (key: EntityKey) => !!verdictOf(key)?.errors.length;
  const faulty = keys.filter(isFaulty);

  const failure = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (saving.error) failure.current?.scrollIntoView({ block: "nearest" });
  }, [saving.error]);

  function checkAgain() {
    saving.reset();
    cache.invalidateQueries({ queryKey: browsingKey(pipeline) });
    cache.invalidateQueries({ queryKey: previewsKey(pipeline) });
  }

  const progress = `Checking ${count(verdicts.length)} of ${count(keys.length)}`;
  const gravest = verdictOf(current)?.errors[0] ?? consequences[0]?.problem;
  const status = (
    <>
      {verdicts.length > 0 && <Counts errors={total("errors")} warnings={total("warnings")} />}
      {isChecking && <Spinner label={verdicts.length < keys.length ? progress : "Checking"} />}
      {!isChecking && gravest && (
        <span className={css.verdict}>
          <Finding>{gravest.summary}</Finding>
        </span>
      )}
    </>
  );
  return (
    <>
      <div className={keys.length > 1 ? css.panes : undefined}>
        {keys.length > 1 && (
          <EntityPicker
            {...{ keys, current, verdictOf }}
            showsTargets={systems.connections.targets.length > 1}
            onChoose={choose}
          />
        )}
        <Stack>
          <MappingEditor
            key={idOf(current)}
            {...{ pipeline, systems, consequences }}
            entity={current}
            verdict={verdictOf(current)}
            document={entryOf(current, edits)}
            onChange={(entry) => onEdit(new Map(edits).set(idOf(current), entry))}
            onCreated={checkAgain}
            onLeaveOut={
              onKeep && keys.length > 1
                ? () => onKeep(keys.filter((key) => key !== current))
                : undefined
            }
          />
          {general.errors.length + general.warnings.length > 0 && (
            <Card title="On the source and the targets" description="Errors here stop a start.">
              <ProblemList verdict={general} />
            </Card>
          )}
          {saving.error && (
            <div ref={failure}>
              <Failure error={saving.error} />
            </div>
          )}
        </Stack>
      </div>
      <ActionBar status={status}>
        {onKeep && faulty.length > 0 && faulty.length < keys.length && (
          <Button onClick={() => onKeep(keys.filter((key) => !isFaulty(key)))}>
            Leave out {plural(faulty.length, "entity", "entities")} with errors
          </Button>
        )}
        <Button variant="quiet" icon={RefreshCw} onClick={checkAgain}>
          Check again
        </Button>
        {back}
        <Button
          variant="primary"
          disabled={faulty.length > 0 || isSaved || isChecking}
          busy={saving.isPending}
          onClick={() => saving.mutate({ isConfirmed: false })}
        >
          {verb}
        </Button>
      </ActionBar>
      {isAsking && (
        <ActionDialog
          wide
          danger
          title="Save this mapping?"
          verb="Accept and save"
          action={async () => saving.mutate({ isConfirmed: true })}
          onClose={() => setAsking(false)}
        >
          <Consequences all={consequences} />
        </ActionDialog>
      )}
    </>
  );
}
