import { useMemo, useState } from "react";
import { type EntityKey, idOf, type Status } from "../api/pipelines";
import type { Document } from "../forms/document";
import { useKept, useRestored } from "../forms/drafts";
import type { Edits } from "../mapping/Mappings";

interface Draft {
  targets: string[];
  selected: string[];
  mapped?: EntityKey[];
  edits: [string, Document][];
}

/** The tables that are being added, and their mappings. They outlast a reload until they are saved. */
export function useChoice(status: Status, allTargets: string[], isSaved: boolean) {
  const form = `${status.name}/add`;
  const restored = useRestored<Draft>(form);
  const [targets, setTargets] = useState(
    allTargets.filter((name) => restored?.targets.includes(name) ?? true),
  );
  const [selected, setSelected] = useState<ReadonlySet<string>>(() => new Set(restored?.selected));
  const [edits, setEdits] = useState<Edits>(() => new Map(restored?.edits));
  // Undefined until the user goes on to the mappings. The pipeline may have changed since a draft.
  const [mapped, setMapped] = useState(() => {
    const taken = new Set(status.entities.map(idOf));
    const free = restored?.mapped?.filter(
      (key) => allTargets.includes(key.target) && !taken.has(idOf(key)),
    );
    return free?.length ? free : undefined;
  });
  const isUnsaved = !isSaved && selected.size + edits.size > 0;
  const draft = useMemo<Draft | undefined>(
    () => (isUnsaved ? { targets, selected: [...selected], mapped, edits: [...edits] } : undefined),
    [isUnsaved, targets, selected, mapped, edits],
  );
  const isKept = useKept(form, draft);
  return {
    ...{ targets, setTargets, selected, setSelected, mapped, setMapped, edits, setEdits },
    ...{ isUnsaved, isKept, isRestored: !!restored && isUnsaved },
  };
}
