import { useReducer } from "react";

// What was typed outlasts a reload and a visit to another page. It may hold data, so it goes with
// the browser's tab, or at sign-out.

interface Draft {
  text: string;
  /** What was typed, and then made way for another text. The latest comes first. */
  earlier: string[];
}

const prefix = "rowtide.query-draft ";
const mostEarlier = 20;

/** The drafts that the browser's storage has no room for. */
const unsaved = new Map<string, Draft>();

function load(key: string): Draft | null {
  return unsaved.get(key) ?? JSON.parse(sessionStorage.getItem(key) ?? "null");
}

function save(key: string, draft: Draft) {
  try {
    sessionStorage.setItem(key, JSON.stringify(draft));
    unsaved.delete(key);
  } catch {
    unsaved.set(key, draft);
  }
}

export function forgetDrafts(): void {
  unsaved.clear();
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(prefix)) sessionStorage.removeItem(key);
  }
}

/** `place` says whose draft it is, and for which connection. It starts as the first sample. */
export function useDraft(place: unknown[], samples: string[]) {
  const key = prefix + JSON.stringify(place);
  const [, redraw] = useReducer((times: number) => times + 1, 0);
  const { text, earlier } = load(key) ?? { text: samples[0] ?? "", earlier: [] };

  function write(next: string, kept = earlier) {
    save(key, { text: next, earlier: kept });
    redraw();
  }

  /** Returns whether the present text was the user's own, and so joins the earlier ones. */
  function replace(next: string): boolean {
    const isOwn = !!text.trim() && !samples.includes(text);
    const kept = new Set(isOwn ? [text, ...earlier] : earlier);
    kept.delete(next);
    write(next, [...kept].slice(0, mostEarlier));
    return isOwn;
  }

  return { text, earlier, write, replace };
}
