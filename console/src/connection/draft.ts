import type { Catalog, Connector, Setting } from "../api/systems";
import { type Document, literal, textAt, withText, withValue } from "../forms/document";

export type Side = "source" | "target";

/** A connection as it is being typed. */
export interface Draft {
  connector: Connector;
  scheme: string;
  /** One, or several between commas. Each may have a port of its own. */
  hosts: string;
  port: string;
  /** The URL's parameters, for those that no field stands for. */
  query: string;
  settings: Document;
}

export const newDraft = (connector: Connector): Draft => ({
  connector,
  scheme: connector.schemes[0] ?? "",
  hosts: "",
  port: String(connector.port),
  query: "",
  settings: {},
});

/** With `mongodb+srv`, DNS gives the ports. */
export const takesPort = ({ scheme }: Draft) => !scheme.endsWith("+srv");

/** Those besides the user, the password and the database, which every form has. */
export function settingsOf(catalog: Catalog, connector: Connector, side: Side): Setting[] {
  return [...(connector[side] ?? []), ...(side === "target" ? catalog.common.target : [])];
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

const urlParts = /^([a-z0-9+]+):\/\/(?:([^:@/]*)(?::(.*))?@)?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/i;

/** Spreads a URL over the fields. Undefined if it is not a URL of the draft's system. */
export function withUrl(draft: Draft, url: string): Draft | undefined {
  const [, typedScheme, user, password, place = "", database, query = ""] =
    urlParts.exec(url.trim()) ?? [];
  const scheme = typedScheme?.toLowerCase() ?? "";
  if (!draft.connector.schemes.includes(scheme)) return undefined;
  const [, host, port] = /^([^,]+):(\d+)$/.exec(place) ?? [];
  let { settings } = draft;
  for (const [name, value] of Object.entries({ user, password, database })) {
    if (value) settings = withText(settings, [name], decoded(value));
  }
  return { ...draft, scheme, hosts: decoded(host ?? place), port: port ?? "", query, settings };
}

/** From the long form, as the hub keeps it. */
export function draftOf(connector: Connector, connection: Document): Draft {
  const url = textAt(connection, ["url"]) ?? "";
  const draft = { ...newDraft(connector), settings: withValue(connection, ["url"], undefined) };
  return withUrl(draft, url) ?? { ...draft, hosts: url };
}

function addressOf(host: string, port: string): string {
  if (/:\d+$/.test(host) && /^(\[.*\]|[^:]*):[^:]*$/.test(host)) return host;
  const isBareIpv6 = host.includes(":") && !host.startsWith("[");
  const name = host.startsWith("/") ? encodeURIComponent(host) : isBareIpv6 ? `[${host}]` : host;
  return port ? `${name}:${port}` : name;
}

export function addressesOf(draft: Draft): string {
  const port = takesPort(draft) ? draft.port.trim() : "";
  const hosts = draft.hosts.split(",").map((host) => host.trim());
  return hosts
    .filter(Boolean)
    .map((host) => addressOf(host, port))
    .join(",");
}

/** The long form of a pipeline file. */
export function connectionOf(draft: Draft): Document {
  // A whole URL in one of the hub's variables.
  if (/^\$\{/.test(draft.hosts)) return { url: draft.hosts, ...draft.settings };
  const query = draft.query && `?${draft.query}`;
  return { url: literal(`${draft.scheme}://${addressesOf(draft)}${query}`), ...draft.settings };
}

const folded = (name: string) => name.toLowerCase().replaceAll("-", "_");

/** The one of `names` that differs from `name` at most in letter case, or in - for _. */
export const namesakeOf = (name: string, names: string[]) =>
  names.find((other) => folded(other) === folded(name));

/** `stem`, or else `stem_2` and so on. */
export function unusedName(stem: string, taken: string[]): string {
  let name = stem;
  for (let number = 2; namesakeOf(name, taken); number++) name = `${stem}_${number}`;
  return name;
}
