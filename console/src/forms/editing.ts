import { useQuery } from "@tanstack/react-query";
import { useId, useState } from "react";
import { ApiError, type Problem } from "../api/client";
import { type Change, isSame, merge } from "./merge";

/** Reads what a form is to edit. No answer from before the form opened stands in. */
export function useOpened<Saved>(read: () => Promise<Saved>, ...key: unknown[]) {
  return useQuery({ queryKey: ["opened", useId(), ...key], queryFn: read, gcTime: 0 });
}

interface Revised {
  revision?: string | number;
}

const isStale = (error: unknown): error is ApiError =>
  error instanceof ApiError &&
  error.status === 409 &&
  !!error.problems[0]?.code.endsWith("changed");

/**
 * Holds what a form has read, whatever is refreshed in the background, so that a save names the
 * revision that the user saw. If the hub refuses that revision, the latest is read, `takeIn` brings
 * the form up to date and says how, and the save fails with those words.
 */
export function useSaved<Saved extends Revised>(
  opened: Saved,
  read: () => Promise<Saved>,
  takeIn?: (before: Saved, latest: Saved) => string,
) {
  const [saved, setSaved] = useState(opened);

  function catchUp(latest: Saved, refusal: Pick<Problem, "code" | "summary">): ApiError {
    const cause = takeIn?.(saved, latest) ?? "";
    setSaved(latest);
    const fix = "Nothing was saved. This form is now up to date. Check it, and try again.";
    return new ApiError(409, [{ ...refusal, cause, fix }]);
  }

  async function guard<Reply>(send: (query: Pick<Saved, "revision">) => Promise<Reply>) {
    try {
      return await send({ revision: saved.revision } as Pick<Saved, "revision">);
    } catch (error) {
      throw isStale(error) ? catchUp(await read(), error.problems[0] as Problem) : error;
    }
  }

  /** Fails as a save would, so that the user is asked nothing about a form that is out of date. */
  async function requireLatest() {
    const latest = await read();
    if (latest.revision === saved.revision) return;
    const summary = "Somebody has changed the pipeline meanwhile.";
    throw catchUp(latest, { code: "pipeline.changed", summary });
  }

  return { saved, setSaved, guard, requireLatest };
}

function describe({ path, theirs, isConflict }: Change): string {
  const name = `\`${path.join(".")}\``;
  const text = typeof theirs === "string" ? theirs.replaceAll("\n", ", ") : JSON.stringify(theirs);
  const done = text ? `They set ${name} to \`${text}\`` : `They removed ${name}`;
  return isConflict ? `${done}, and saving replaces that with yours.` : `${done}.`;
}

/** The same with the form's values, into which the changes of others are merged. */
export function useEditing<Saved extends Revised, Values>(
  opened: Saved,
  read: () => Promise<Saved>,
  valuesOf: (saved: Saved) => Values,
  restored?: Values,
) {
  const [values, setValues] = useState(() => restored ?? valuesOf(opened));
  const { setSaved, ...held } = useSaved(opened, read, (before, latest) => {
    const mergeWith = (mine: Values) => merge(valuesOf(before), mine, valuesOf(latest));
    setValues((typed) => mergeWith(typed).merged);
    const told = mergeWith(values).changes.map(describe);
    return told.join("\n") || "They changed nothing that this form shows.";
  });
  return {
    ...held,
    values,
    isEdited: !isSame(values, valuesOf(held.saved)),
    setValues,
    set: (part: Partial<Values>) => setValues((typed) => ({ ...typed, ...part })),
    /** For a form that stays open once it is saved. */
    reopen(saved: Saved) {
      setSaved(saved);
      setValues(valuesOf(saved));
    },
  };
}
