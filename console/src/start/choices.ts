import type { Entity } from "../api/pipelines";
import type { TargetAbilities } from "../api/systems";
import { plural } from "../lib/format";

export type Method = "auto" | "standard" | "bulk";

export interface Choices {
  from: "where-stopped" | "full-copy" | "now";
  existing: "merge" | "empty";
  /** With `unchanged`, each entity keeps its own. */
  speed: "unchanged" | "standard" | "faster" | "custom";
  readers: number;
  writers: number;
  copy_method: Method;
  changes_method: Method;
  copyOnly: boolean;
}

/** What the entities, their targets and the user's role leave to choose from. */
export interface Offer {
  hasRun: boolean;
  follows: boolean;
  keepsTables: boolean;
  mayEmpty: boolean;
  hasBulkWrites: boolean;
}

export function offerFor(
  entities: Entity[],
  { targets, follows }: { targets: TargetAbilities[]; follows: boolean },
  mayEdit: boolean,
): Offer {
  const used = targets.filter(({ name }) => entities.some(({ target }) => target === name));
  return {
    hasRun: follows && entities.some(({ reason }) => reason === "paused"),
    follows,
    keepsTables: used.some((target) => !target.takes_events),
    mayEmpty: mayEdit && used.every((target) => target.may_empty),
    hasBulkWrites: used.some((target) => target.has_bulk_writes),
  };
}

const usual: Choices = {
  from: "full-copy",
  existing: "merge",
  speed: "standard",
  readers: 2,
  writers: 2,
  copy_method: "auto",
  changes_method: "auto",
  copyOnly: false,
};

const storageKey = (pipeline: string) => `rowtide.start.${pipeline}`;

/** Only the speed is remembered. The other choices can skip or delete rows, so they start afresh. */
function speedOf({ speed, readers, writers, copy_method, changes_method }: Choices) {
  return { speed, readers, writers, copy_method, changes_method };
}

function recalled(pipeline: string): Choices {
  try {
    const stored = JSON.parse(localStorage.getItem(storageKey(pipeline)) ?? "{}");
    return { ...usual, ...speedOf({ ...usual, ...stored }) };
  } catch {
    return usual;
  }
}

/** A full copy at the last speed. What was paused always offers to go on as it was. */
export function firstChoices(pipeline: string, { hasRun }: Offer): Choices {
  const last = recalled(pipeline);
  return hasRun ? { ...last, from: "where-stopped", speed: "unchanged" } : last;
}

export function remember(pipeline: string, choices: Choices): void {
  if (choices.speed === "unchanged") return;
  try {
    localStorage.setItem(storageKey(pipeline), JSON.stringify(speedOf(choices)));
  } catch {
    // The start has happened, whether or not the browser keeps anything.
  }
}

/** Without what is not on offer, or does not go with the rest. */
export function inEffect(choices: Choices, offer: Offer): Choices {
  const from = offer.follows ? choices.from : "full-copy";
  const copies = from === "full-copy";
  return {
    ...choices,
    from,
    existing: copies && offer.mayEmpty ? choices.existing : "merge",
    copyOnly: copies && (choices.copyOnly || !offer.follows),
  };
}

/** The part of a request that /start and /copy share. */
export function optionsOf(choices: Choices, { hasBulkWrites }: Offer) {
  const { from, existing, speed, readers, writers, copy_method, changes_method } = choices;
  const methods = hasBulkWrites && { copy_method, changes_method };
  return {
    ...(from === "full-copy" && { existing }),
    ...(speed !== "unchanged" && { speed }),
    ...(speed === "custom" && { custom: { readers, writers, ...methods } }),
  };
}

/** What will happen, in a sentence. `deletes` is whether the hub foresees a delete. */
export function forecast(
  choices: Choices,
  offer: Offer,
  entities: Entity[],
  deletes: boolean,
): string {
  const tables = [...new Set(entities.map(({ table }) => table))];
  const what = tables.length === 1 ? tables[0] : plural(tables.length, "table");
  const where = new Intl.ListFormat("en").format(new Set(entities.map(({ target }) => target)));
  if (choices.from === "now") {
    return `Rowtide will send changes of ${what} to ${where} from now on, and skip the rows and changes from before.`;
  }
  if (choices.from === "where-stopped") {
    const isMixed = entities.some(({ reason }) => reason !== "paused");
    const rest = isMixed ? ", and begin those that never ran as they are set to" : "";
    return `Rowtide will go on with ${what} where it stopped, catch ${where} up and follow changes${rest}.`;
  }
  const end = choices.copyOnly ? "and then stop" : "and then follow changes";
  if (choices.existing === "empty") {
    const emptied = entities.length === 1 ? entities[0]?.to : plural(entities.length, "table");
    return `Rowtide will delete every row of ${emptied} on ${where}, copy ${what} in full, ${end}.`;
  }
  const merging = offer.keepsTables && !deletes ? ", keep the rows that are already there" : "";
  return `Rowtide will copy ${what} in full to ${where}${merging}, ${end}.`;
}
