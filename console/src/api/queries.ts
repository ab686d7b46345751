/** Reading. Every query's key begins with its route and request, which is what updates go by. */
import {
  MutationCache,
  type Query,
  QueryCache,
  QueryClient,
  useQuery,
} from "@tanstack/react-query";

import { type AnyRequest, ApiError, hasStatus, send } from "./client";
import type { Answer, Arguments, ItemOf, ListRoute, PageOf, Request, Route } from "./types";

export const SESSION = ["/v1/session"];
const LARGEST_PAGE = 200;

/** A session that has ended shows as a refusal of whatever is asked next. */
function noticeSignOut(error: Error): void {
  if (hasStatus(error, 401)) void queries.invalidateQueries({ queryKey: SESSION });
}

/** Signing in from another tab replaces the cookie, and with it the token that a change needs. */
export function noticeNewSession(error: Error): void {
  if (hasStatus(error, 403)) void queries.invalidateQueries({ queryKey: SESSION });
  else noticeSignOut(error);
}

/** What is refused or gone leaves the page. Through any other failure it stays. */
function noticeRefusal(error: Error, query: Query<unknown, unknown>): void {
  noticeSignOut(error);
  if (!hasStatus(error, 403) && !hasStatus(error, 404)) return;
  query.setState({ data: undefined });
  // Other pages of a list and views that were left may hold the same, and would be shown first.
  const queryKey = hasStatus(error, 403) ? undefined : query.queryKey.slice(0, 2);
  for (const each of queries.getQueryCache().findAll({ queryKey, type: "inactive" }))
    if (each.state.data !== undefined) each.reset();
}

export const queries = new QueryClient({
  queryCache: new QueryCache({ onError: noticeRefusal }),
  mutationCache: new MutationCache({ onError: noticeNewSession }),
  defaultOptions: {
    queries: {
      networkMode: "always",
      refetchOnWindowFocus: false,
      retry: (failures, error) => failures < 2 && error instanceof ApiError && error.status === 503,
    },
    mutations: { networkMode: "always" },
  },
});

export function getting<R extends Route<"get">>(
  route: R,
  ...[request]: Arguments<Request<"get", R>>
) {
  return {
    queryKey: [route, request],
    queryFn: () => send("get", route, request) as Promise<Answer<"get", R>>,
  };
}

export function useGet<R extends Route<"get">>(route: R, ...request: Arguments<Request<"get", R>>) {
  return useQuery(getting(route, ...request));
}

export function getPage<R extends ListRoute>(route: R, request: AnyRequest, paging: object) {
  const paged = { ...request, query: { ...request.query, ...paging } };
  return send("get", route, paged) as Promise<unknown> as Promise<PageOf<ItemOf<R>>>;
}

/** Every page of a short list, such as the names to choose from. */
export function gettingAll<R extends ListRoute>(
  route: R,
  ...[request]: Arguments<Request<"get", R>>
) {
  return {
    queryKey: [route, request, "all"],
    async queryFn() {
      const items: ItemOf<R>[] = [];
      let cursor: string | null = null;
      do {
        const paging: object = { cursor, limit: LARGEST_PAGE };
        const page = await getPage(route, (request ?? {}) as AnyRequest, paging);
        items.push(...page.items);
        cursor = page.nextCursor;
      } while (cursor);
      return items;
    },
  };
}
