import { useEffect, useState } from "react";
import { cache, sessionKey } from "../api/cache";
import { useSession } from "../api/session";
import { isVariable, type Value } from "./document";

// A form's unsaved work is kept in the tab's own storage, for a reload or a sign-in that runs out.

const useStorageKey = (form: string) => `rowtide.draft.${useSession().data?.user}.${form}`;

/** What `useKept` had of this form when the page last went away. */
export function useRestored<Draft>(form: string): Draft | undefined {
  const key = useStorageKey(form);
  return useState(() => {
    try {
      return (JSON.parse(sessionStorage.getItem(key) ?? "null") as Draft | null) ?? undefined;
    } catch {
      return undefined;
    }
  })[0];
}

/** Returns whether all of it is stored. A mask's salt is a secret, and never is. */
function store(key: string, draft: unknown): boolean {
  let isWhole = true;
  const text = JSON.stringify(draft, (name, value: Value) => {
    if (name !== "salt" || typeof value !== "string" || isVariable(value)) return value;
    isWhole = false;
    return undefined;
  });
  try {
    sessionStorage.removeItem(key);
    if (draft !== undefined) sessionStorage.setItem(key, text);
    return isWhole;
  } catch {
    return false;
  }
}

/**
 * Keeps a draft of tables and mappings until the user leaves the form. It is not for connections,
 * where any field may hold a secret. Returns whether a reload would bring all of it back.
 */
export function useKept(form: string, draft: unknown): boolean {
  const key = useStorageKey(form);
  const [isKept, setKept] = useState(false);
  useEffect(() => {
    setKept(store(key, draft));
    return () => {
      if (cache.getQueryData(sessionKey)) store(key, undefined);
    };
  }, [key, draft]);
  return isKept;
}
