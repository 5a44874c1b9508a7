type Path = readonly string[];
type Group = Record<string, unknown>;

const isGroup = (value: unknown): value is Group =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const keysOf = (...groups: Group[]) => [...new Set(groups.flatMap(Object.keys))];

const at = (group: Group, key: string) => (Object.hasOwn(group, key) ? group[key] : undefined);

export function isSame(one: unknown, other: unknown): boolean {
  if (!isGroup(one) || !isGroup(other)) return JSON.stringify(one) === JSON.stringify(other);
  return keysOf(one, other).every((key) => isSame(at(one, key), at(other, key)));
}

/** Parts of two masks do not make a mask, so a column's mask is one value. */
const isMask = (path: Path) => path.at(-1) === "mask" && path.at(-3) === "columns";

/** A value that somebody else has changed. */
export interface Change {
  path: Path;
  /** Undefined if they removed it. */
  theirs: unknown;
  /** The user has changed it too, to something else. */
  isConflict: boolean;
}

/** A three-way merge of two edits of `base`. Where both changed one value, `mine` stays. */
export function merge<Values>(base: Values, mine: Values, theirs: Values) {
  const changes: Change[] = [];
  function mergeAt(path: Path, ...sides: [unknown, unknown, unknown]): unknown {
    const [before, ours, others] = sides;
    if (isSame(before, others)) return ours;
    if (isMask(path) || !sides.every((side) => side === undefined || isGroup(side))) {
      const isEdited = !isSame(before, ours);
      changes.push({ path, theirs: others, isConflict: isEdited && !isSame(ours, others) });
      return isEdited ? ours : others;
    }
    const [a, b, c] = sides.map((side) => side ?? {}) as [Group, Group, Group];
    const entries = keysOf(b, c, a)
      .map((key) => [key, mergeAt([...path, key], at(a, key), at(b, key), at(c, key))])
      .filter(([, value]) => value !== undefined);
    const isGone = entries.length === 0 && (ours === undefined || others === undefined);
    return isGone ? undefined : Object.fromEntries(entries);
  }
  return { merged: mergeAt([], base, mine, theirs) as Values, changes };
}
