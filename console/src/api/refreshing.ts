/** Fetching again what has changed, without ever falling behind or flooding the API. */
import type { Query } from "@tanstack/react-query";

import type { AnyRequest } from "./client";
import { queries } from "./queries";

const PAUSE_MS = 300;
/** It sums up all recent history, which is dear on a busy instance. */
const OVERVIEW_PAUSE_MS = 2000;

/** The queries that are being refreshed, and whether each has changed again since. */
const refreshing = new Map<Query, boolean>();

export function refresh(isAffected: (route: string, request: AnyRequest) => boolean): void {
  for (const query of queries.getQueryCache().findAll({ type: "active" })) {
    const [route, request = {}] = query.queryKey as [string, AnyRequest?];
    if (!route.startsWith("/v1/") || !isAffected(route, request)) continue;
    const isIdle = !refreshing.has(query);
    refreshing.set(query, true);
    if (isIdle) void catchUp(query);
  }
}

export function refreshAll(): void {
  refresh(() => true);
}

async function catchUp(query: Query): Promise<void> {
  while (refreshing.get(query)) {
    // An answer that is on its way may be from before the change.
    if (query.state.fetchStatus === "fetching") await Promise.allSettled([query.promise]);
    refreshing.set(query, false);
    await queries.invalidateQueries({ queryKey: query.queryKey, exact: true });
    const pause = query.queryKey[0] === "/v1/overview" ? OVERVIEW_PAUSE_MS : PAUSE_MS;
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
  refreshing.delete(query);
}
