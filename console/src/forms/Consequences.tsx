import { useState } from "react";
import type { Problem, Schemas } from "../api/client";
import { type EntityKey, idOf, nameOf } from "../api/pipelines";
import { Button, ProblemCard, Stack } from "../kit";
import { count } from "../lib/format";

export type Preview = Schemas["Preview"];

/** Something that a save or a start would do to an entity's target. */
export interface Consequence {
  entity: EntityKey;
  problem: Problem;
}

/** The codes of the warnings that tell of one, the gravest first. */
const tones = new Map<string, "danger" | "warning" | "info">([
  ["entity.unmasks", "danger"],
  ["entity.needs_approval", "danger"],
  ["entity.will_delete", "danger"],
  ["entity.target_has_rows", "warning"],
  ["entity.will_copy", "info"],
]);

export const isConsequence = ({ code }: Problem) => tones.has(code);

/** Whether it exposes or deletes something. */
export const isGrave = ({ problem }: Consequence) => tones.get(problem.code) === "danger";

/** The gravest first. */
export function consequencesOf(entities: (EntityKey & { warnings: Problem[] })[]): Consequence[] {
  return [...tones.keys()].flatMap((code) =>
    entities.flatMap((entity) =>
      entity.warnings.filter((one) => one.code === code).map((problem) => ({ entity, problem })),
    ),
  );
}

const shownAtFirst = 2;

function OfOneKind({ all, namesEntities }: { all: Consequence[]; namesEntities: boolean }) {
  const [most, setMost] = useState(shownAtFirst);
  return (
    <>
      {all.slice(0, most).map(({ entity, problem }) => (
        <ProblemCard
          key={`${idOf(entity)} ${problem.summary}`}
          problem={problem}
          tone={tones.get(problem.code)}
        >
          {namesEntities && <p className="muted small">{nameOf(entity)}</p>}
        </ProblemCard>
      ))}
      {all.length > most && (
        <div>
          <Button small variant="quiet" onClick={() => setMost(most + 100)}>
            And {count(all.length - most)} more like these
          </Button>
        </div>
      )}
    </>
  );
}

/** Many of one kind are folded, so that they hide none of another. */
export function Consequences({ all }: { all: Consequence[] }) {
  const namesEntities = new Set(all.map(({ entity }) => idOf(entity))).size > 1;
  if (all.length === 0) return null;
  return (
    <Stack gap={2} role="group" aria-label="What this will do">
      {[...tones.keys()].map((code) => (
        <OfOneKind
          key={code}
          all={all.filter(({ problem }) => problem.code === code)}
          namesEntities={namesEntities}
        />
      ))}
    </Stack>
  );
}
