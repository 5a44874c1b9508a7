import { queryOptions, useQuery } from "@tanstack/react-query";
import { cache, refreshInterval, sessionKey } from "./cache";
import { ApiError, api, call, type Schemas } from "./client";

export type Session = Schemas["Session"];
export type Role = Session["role"];

export const roles: readonly Role[] = ["viewer", "operator", "editor", "admin"];

async function fetchSession({ signal }: { signal: AbortSignal }): Promise<Session | null> {
  try {
    return await call(api.GET("/session", { signal }));
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) return null;
    throw error;
  }
}

const sessionQuery = queryOptions({
  queryKey: sessionKey,
  queryFn: fetchSession,
  staleTime: Number.POSITIVE_INFINITY,
});

/** Its data is null while nobody is signed in. */
export function useSession() {
  return useQuery(sessionQuery);
}

/** The same, and keeps it fresh for all: an admin may change the role, and another tab the user. */
export function useWatchedSession() {
  return useQuery({
    ...sessionQuery,
    refetchOnWindowFocus: "always",
    refetchInterval: ({ state }) => (state.data ? refreshInterval : false),
  });
}

/** Also forgets all that was read for the user before. */
export function switchSession(session: Session | null): void {
  cache.cancelQueries({ queryKey: sessionKey });
  cache.setQueryData(sessionKey, session);
  cache.removeQueries({ predicate: (query) => query.queryKey[0] !== sessionKey[0] });
}

export function useRoleTest(): (least: Role) => boolean {
  const session = useSession().data;
  return (least) => !!session && roles.indexOf(session.role) >= roles.indexOf(least);
}

export function useHasRole(least: Role): boolean {
  return useRoleTest()(least);
}
