import { QueryClient } from "@tanstack/react-query";

export const cache = new QueryClient({
  defaultOptions: {
    // A hub may be on this machine, so the browser's idea of being offline means nothing.
    queries: { retry: false, refetchOnWindowFocus: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});

export const sessionKey = ["session"];

/** In milliseconds, for what is on screen and has no event to tell of its changes. */
export const refreshInterval = 3000;
