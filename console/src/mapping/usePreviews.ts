import { useQueries, useQuery } from "@tanstack/react-query";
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

/**
 * The entities in groups, each of which goes to one target table. The hub finds a clash only among
 * those of one request, so no batch may split a group. Undefined until that is known.
 */
function useGroups(pipeline: string, revision: number, keys: EntityKey[], edits: Edits) {
  const entities = useMemo(
    () =>
      keys.map((key) => {
        const { table, target, to } = entryOf(key, edits);
        return { table, target, to };
      }),
    [keys, edits],
  );
  const text = useMemo(() => JSON.stringify(entities), [entities]);
  const { data, isFetching, isError } = useQuery({
    queryKey: [...previewsKey(pipeline), revision, "shared", text],
    gcTime: 0,
    enabled: keys.length > 1,
    queryFn: ({ signal }) => {
      const request = { params: { path: { pipeline } }, body: { entities }, signal };
      return call(api.POST("/pipelines/{pipeline}/entities/shared-tables", request));
    },
  });
  // The last answer stands while a name is typed, or is refused. That entity's preview says why.
  const last = useRef(data);
  last.current = data ?? last.current;
  const shared = last.current;
  const isKnown = !!shared || isError || keys.length === 1;
  const groups = useMemo(() => {
    const numbers = new Map(
      shared?.groups.flatMap((group, number) => group.map((key) => [idOf(key), number])),
    );
    const byTable = new Map<number | string, EntityKey[]>();
    for (const key of keys) {
      const table = numbers.get(idOf(key)) ?? idOf(key);
      byTable.set(table, [...(byTable.get(table) ?? []), key]);
    }
    return [...byTable.values()];
  }, [keys, shared]);
  return { groups: isKnown ? groups : undefined, isGrouping: isFetching };
}

/** An edited entity's group is asked about alone, so that a keystroke does not cost a batch. */
function requestsFor(groups: EntityKey[][], edits: Edits) {
  const isEdited = (group: EntityKey[]) => group.some((key) => edits.has(idOf(key)));
  const batches: EntityKey[][] = [];
  let room = 0;
  for (const group of groups) {
    if (room <= 0) {
      batches.push([]);
      room = batchSize;
    }
    room -= group.length;
    if (!isEdited(group)) batches.at(-1)?.push(...group);
  }
  return [
    ...groups.filter(isEdited).map((group) => requestFor(group, edits, false)),
    ...batches.filter(({ length }) => length > 0).map((batch) => requestFor(batch, edits, true)),
  ];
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
  const { groups, isGrouping } = useGroups(pipeline, revision, keys, settled);
  const batches = useMemo(() => requestsFor(groups ?? [], settled), [groups, settled]);
  const ownGroup = groups?.find((group) => group.includes(current));
  const own = ownGroup && requestFor(ownGroup, settled, false);
  const isAhead = own && keys.length > batchSize && !batches.some(({ text }) => text === own.text);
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
    isChecking: settled !== edits || isGrouping || results.some(({ isFetching }) => isFetching),
  };
}
