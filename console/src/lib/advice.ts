import type { Catalog } from "../api/systems";

// The hub's problems are worded for a pipeline file and a terminal. These functions put the
// console's own fields and buttons in place of the file's keys, the commands and the URLs.

const named = (label: string) => `“${label}”`;

const buttons = new Map([
  ["approve", named("Approve")],
  ["approve --keep", `${named("Approve")} with ${named("Keep these rows and values instead")}`],
  ["check", named("Run checks")],
  ["plan", named("Run checks")],
  ["quarantine retry", `${named("Retry")} under the quarantined rows`],
  ["resync", named("Resync")],
  ["run --until copied", `${named("Start")} with ${named("Copy only")}`],
  ["verify", named("Verify")],
  ["verify --repair", `${named("Verify")} and then ${named("Repair")}`],
]);

/** The settings, and a few values, whose control is not made from their declaration. */
const ownControls: [string, string][] = [
  ["to", "Target table"],
  ["key", "Key"],
  ["name", "Target column"],
  ["columns", "Target column"],
  ["constant", "Add a constant"],
  ["mask", "Mask"],
  ["mask.salt", "Salt"],
  ["mask.fixed", "Fixed text"],
  ["mask.truncate", "Characters to keep"],
  ["hash", "Hash"],
  ["if_unfit", "If a value does not fit"],
  ["document_key", "Document key"],
  ["document_key.fields", "Order of the fields"],
  ["document_key.separator", "Separator"],
  ["copy.readers", "Readers"],
  ["copy.writers", "Writers"],
  ["method", "Write the copy by"],
  ["start: now", "From now"],
  ["existing: empty", "Empty first"],
  ["existing: merge", "Keep and merge"],
  ["follow: false", "Only copy, and follow no changes"],
];

/** By a setting's name. Null for one that only a pipeline file can have. */
export type Labels = ReadonlyMap<string, string | null>;

export function labelsOf(catalog: Catalog | undefined): Labels {
  if (!catalog) return new Map(ownControls);
  const { common, connectors } = catalog;
  const inForms = [
    ...connectors.flatMap(({ source, target, entity }) => [source ?? [], target ?? [], entity]),
    ...[common.connection, common.target, common.column],
    common.entity.filter(({ name }) => isBehaviour(name)),
  ].flat();
  const inFiles = [...common.pipeline, ...common.entity].filter(({ name }) =>
    /[._]|^memory$/.test(name),
  );
  return new Map<string, string | null>([
    ...inFiles.map(({ name }): [string, null] => [name, null]),
    ...inForms.map(({ name, label }): [string, string] => [name, label]),
    ...ownControls,
  ]);
}

/** Whether a common setting of entities is under "Filter and behaviour". */
export const isBehaviour = (name: string) => /^(where|on_.*)$/.test(name);

const phrases: [RegExp, string][] = [
  [/ \(in a connector file,[^)]*\)|, or in a connector file \S+(?=\.)/g, ""],
  [/, or \S+ in a connector file|, or (in a URL |add )?\?[\w.]+=[\w-]+( to Kafka's URL)?/g, ""],
  [/add \?authSource=admin to the URL/, "set `auth_source: admin`"],
  [/(begin the URL with|use) \w+:\/\/( in the URL)?/g, `choose it with ${named("Change system")}`],
  [/Point the (source's )?URL at/, `Point ${named("Host")} at`],
  [/the database( name)? in the URL/, named("Database")],
  [/in the (target's )?URL/g, "in the $1connection"],
  [/the URL's hosts/, "the hosts"],
  [/Correct the URL/, "Correct the connection"],
  [/the URL's addresses/, `the addresses in ${named("Host")}`],
  [/If the URLs are right/, "If the connections are right"],
  [/, as with `columns: [^`]*`/, " under `columns`"],
  [/`skip` that column/, "leave that column out"],
  [/Remove `skip`/, "Include the column"],
  [/choose `upsert` or `skip`/, "set `on_duplicate_key: upsert` or skip"],
  [/(?<![`\w])(s3_\w+|aws_\w+|dist_key|sort_key|sslrootcert)(?![`\w:])/g, "`$1`"],
  [/(?<!`)dist_style: key/, "`dist_style: key`"],
  [/`key:`/, "`key`"],
  [/([Gg]ive (?:the column|it)) `type: ([^`]+)`/g, `$1 the ${named("Type")} $2`],
  [/with a `constant`/, "with a constant"],
  [/`from` and `to`/, "a sender and recipients"],
  [/if it is not the URL's/, `if it is not ${named("Database")}`],
  [/the URL's (one host|user)/, "the $1"],
];

function withButtons(text: string): string {
  return text.replace(/(?:([Rr])un )?`rowtide ([^`]+)`( prints)?/g, (all, r, command, prints) => {
    const button = buttons.get(command);
    if (!button) return all;
    return `${r ? (r === "R" ? "Choose " : "choose ") : ""}${button}${prints ? " shows" : ""}`;
  });
}

/** As "set “SSL mode” to `disable`". `verb` is the word that stood before the key, if any. */
function settingInWords(verb: string, label: string, value: string | undefined): string {
  const isCapital = /^[A-Z]/.test(verb);
  const say = (word: string) => (isCapital ? word[0]?.toUpperCase() + word.slice(1) : word);
  const isSet = /^set $/i.test(verb);
  if (value === undefined)
    return `${/^remove $/i.test(verb) ? say("clear ") : verb}${named(label)}`;
  const turned = { true: "on", false: "off" }[value];
  if (turned)
    return isSet
      ? `${say("turn")} ${turned} ${named(label)}`
      : `${verb}${named(label)} turned ${turned}`;
  return `${verb}${named(label)} ${isSet ? "to" : "set to"} \`${value}\``;
}

/** What stands between backticks after these is a name of the user's. */
const beforeUsersName = /(column|field|values of|values in|you mean|nearest is) $/i;

function withFields(text: string, labels: Labels, takesAnyWord: boolean): string {
  const mention = /(\b(?:[Ss]et|[Rr]emove) )?`([\w.]+)(?:: ([^`]+))?`/g;
  return text.replace(mention, (all, verb: string | undefined, key, value, at: number) => {
    const before = text.slice(0, at);
    const isRefused = before.endsWith("The value of ");
    const isSurelyKey = value || /[._]/.test(key) || isRefused;
    if ((!value && beforeUsersName.test(before)) || !(takesAnyWord || isSurelyKey)) return all;
    const choice = labels.get(`${key}: ${value}`);
    if (choice) return settingInWords(verb ?? "", choice, undefined);
    const label = labels.get(key);
    if (label === null && takesAnyWord) return `${all} in the pipeline file`;
    // The manual, which says what a value may be, lists the settings by their keys.
    if (label && isRefused) return `${named(label)} (${all})`;
    return label ? settingInWords(verb ?? "", label, value) : all;
  });
}

/** For a problem's fix, or a setting's help. */
export function adviceInWords(text: string, labels: Labels): string {
  const reworded = phrases.reduce((now, [from, to]) => now.replace(from, to), text);
  return withFields(withButtons(reworded), labels, true);
}

/** For a summary or a cause, which may quote users' names and values, so less of it changes. */
export function findingInWords(text: string, labels: Labels): string {
  const reworded = text
    .replace(/^The (Cassandra |MongoDB )?URL (?=names no|must name)/, "The connection ")
    .replace("`from` and `to`", "a sender and recipients")
    .replace("add ?authSource=admin to the URL", "set `auth_source: admin`");
  return withFields(withButtons(reworded), labels, false);
}
