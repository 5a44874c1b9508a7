import { useQuery } from "@tanstack/react-query";
import { api, call, type Schemas } from "./client";
import { pipelineKey } from "./pipelines";

export type Connector = Schemas["Connector"];
export type Setting = Schemas["Setting"];
export type TargetAbilities = Schemas["TargetAbilities"];

const fetchCatalog = () => call(api.GET("/connectors"));

export type Catalog = Awaited<ReturnType<typeof fetchCatalog>>;

export const catalogQuery = {
  queryKey: ["systems"],
  queryFn: fetchCatalog,
  staleTime: Number.POSITIVE_INFINITY,
};

/** Every kind of system, and every setting. */
export function useCatalog() {
  return useQuery(catalogQuery);
}

export function connectorNamed({ connectors }: Catalog, name: string): Connector {
  const found = connectors.find((connector) => connector.name === name);
  if (!found) throw new Error(`The hub lists no connector ${name}.`);
  return found;
}

const schemeOf = (url: string) => url.split("://")[0] ?? "";

/** Gives the connector of a URL, once the catalog has come. */
export function useConnectorOf(): (url: string) => Connector | undefined {
  const connectors = useCatalog().data?.connectors;
  return (url) => connectors?.find(({ schemes }) => schemes.includes(schemeOf(url)));
}

/** Gives the name of a URL's system, as "PostgreSQL". */
export function useSystemName(): (url: string) => string {
  const connectorOf = useConnectorOf();
  return (url) => connectorOf(url)?.title ?? schemeOf(url);
}

const fetchConnections = (pipeline: string) =>
  call(api.GET("/pipelines/{pipeline}/connections", { params: { path: { pipeline } } }));

export type Connections = Awaited<ReturnType<typeof fetchConnections>>;

/** The kinds of a pipeline's source and targets, and what each target supports. */
export function useConnections(pipeline: string) {
  return useQuery({
    queryKey: pipelineKey(pipeline, "connections"),
    queryFn: () => fetchConnections(pipeline),
    // Forms take their first values from it, so an earlier answer must not stand in.
    gcTime: 0,
  });
}
