import { createContext, useContext, useEffect } from "react";
import type { Problem } from "../api/client";

/** What the hub's problem says about the field of this name, if it is about that one. */
export function objectionTo(name: string, { code, summary, cause, fix }: Problem) {
  if (name === "name" && code.endsWith(".exists")) return `${summary} Choose another name.`;
  const [, key, index, rule] = summary.match(/^`(\w+)(?:\[(\d+)\])?` (.*)$/s) ?? [];
  if (key !== name) return undefined;
  const subject = index ? `Entry ${Number(index) + 1}` : "This";
  return [`${subject} ${rule}`, cause, code !== "request.invalid" && fix].filter(Boolean).join(" ");
}

export const ObjectionsContext = createContext<{
  problems: Problem[];
  /** The names of the fields that show their own. */
  names?: Set<string>;
}>({ problems: [] });

/** The first of the hub's objections to this field of the form around it. */
export function useObjection(name: string | undefined): Problem | undefined {
  const { problems, names } = useContext(ObjectionsContext);
  useEffect(() => {
    if (!name) return;
    names?.add(name);
    return () => void names?.delete(name);
  }, [name, names]);
  return problems.find((problem) => name && objectionTo(name, problem));
}
