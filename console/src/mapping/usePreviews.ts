import { useQueries } from "@tanstack/react-query";
import { useEffect, useMemo, useRef, useState } from "react";
import { api, call, type Problem, problemsOf, type Schemas } from "../api/client";
import { type EntityKey, idOf } from "../api/pipelines";
import { type Document, literal } from "../forms/document";

export type Plan = Schemas["Plan"];

/** The settings of the entities that differ from the defaults, by `idOf`. */
export type Edits = ReadonlyMap<string, Document>;

/** What the hub makes of one entity. A plan that is missing has not arrived yet. */
export interface Verdict {
  plan?: Plan;
  errors: Problem[];
  warnings: Problem[];
}

export const entryOf = (key: EntityKey, edits: Edits): Document => ({
  ...edits.get(idOf(key)),
  table: literal(key.table),
  target: key.target,
});

export const previewsKey = (pipeline: string) => ["previews", pipeline];

const batchSize = 100;
const typingPause = 250;

let queue: Promise<unknown> = Promise.resolve();

/** One batch at a time leaves the browser's other connections free for the entity on screen. */
function inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
  const result = queue.then(work);
  queue = result.catch(() => {});
  return result;
}

function useSettled<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), typingPause);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

/** An edited entity is asked about alone, so that a keystroke costs one table and not a batch. */
function requestsFor(keys: EntityKey[], edits: Edits) {
  const groups = keys.filter((key) => edits.has(idOf(key))).map((key) => [key]);
  const alone = groups.length;
  for (let first = 0; first < keys.length; first += batchSize) {
    const batch = keys.slice(first, first + batchSize).filter((key) => !edits.has(idOf(key)));
    if (batch.length > 0) groups.push(batch);
  }
  return groups.map((group, index) => requestFor(group, edits, index >= alone));
}

function requestFor(keys: EntityKey[], edits: Edits, waits: boolean) {
  const entities = keys.map((key) => entryOf(key, edits));
  return { ids: keys.map(idOf), entities, text: JSON.stringify(entities), waits };
}

const distinct = (problems: Problem[]) => [
  ...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values(),
];

interface Options {
  pipeline: string;
  /** What an edit will do depends on what is saved. */
  revision: number;
  keys: EntityKey[];
  edits: Edits;
  /** The one on screen, which does not wait for its batch. */
  current: EntityKey;
  copyOnly: boolean;
}

/** Has the hub propose and validate the mappings, again whenever one is edited. */
export function usePreviews({ pipeline, revision, keys, edits, current, copyOnly }: Options) {
  const settled = useSettled(edits);
  const batches = useMemo(() => requestsFor(keys, settled), [keys, settled]);
  const own = requestFor([current], settled, false);
  const isAhead = keys.length > batchSize && !batches.some(({ text }) => text === own.text);
  const requests = isAhead ? [...batches, own] : batches;
  const results = useQueries({
    queries: requests.map(({ entities, text, waits }) => ({
      queryKey: [...previewsKey(pipeline), revision, text],
      gcTime: 0,
      queryFn: ({ signal }: { signal: AbortSignal }) => {
        const body = { entities, copy_only: copyOnly };
        const request = { params: { path: { pipeline } }, body, signal };
        const ask = () => call(api.POST("/pipelines/{pipeline}/entities/preview", request));
        return waits ? inTurn(ask) : ask();
      },
    })),
  });

  // The last verdict stands until the next one comes, so that the screen does not flicker.
  const verdicts = useRef(new Map<string, Verdict>()).current;
  results.forEach(({ data, error }, index) => {
    for (const plan of data?.entities ?? []) {
      verdicts.set(idOf(plan), { plan, errors: plan.errors, warnings: plan.warnings });
    }
    if (!error) return;
    const errors = problemsOf(error);
    for (const id of requests[index]?.ids ?? []) {
      verdicts.set(id, { plan: verdicts.get(id)?.plan, errors, warnings: [] });
    }
  });

  return {
    verdictOf: (key: EntityKey) => verdicts.get(idOf(key)),
    /** Of the source and the targets themselves. */
    general: {
      errors: distinct(results.flatMap(({ data }) => data?.problems ?? [])),
      warnings: distinct(results.flatMap(({ data }) => data?.warnings ?? [])),
    } satisfies Verdict,
    isChecking: settled !== edits || results.some(({ isFetching }) => isFetching),
  };
}
