/**
 * A page serves one account. For any other it is loaded anew, which leaves nothing of the first
 * in memory: no answer, draft, notification or stream.
 */
import type { Root } from "react-dom/client";

import { queries, SESSION } from "@/api/queries";

type News = "signed in" | "signed out";

let root: Root | undefined;
let otherTabs: BroadcastChannel | undefined;
let accountId: string | undefined;

/** Makes the page follow what happens to the session, which all tabs share. */
export function guardPage(drawn: Root): void {
  root = drawn;
  otherTabs = new BroadcastChannel("session");
  otherTabs.addEventListener("message", ({ data }: MessageEvent<News>) => {
    if (data === "signed in") void queries.invalidateQueries({ queryKey: SESSION });
    else if (accountId) startAfresh();
  });
  // Back may bring a page out of the browser's cache whole, whoever has signed in since.
  addEventListener("pageshow", ({ persisted }) => persisted && startAfresh());
}

export function tellOtherTabs(news: News): void {
  otherTabs?.postMessage(news);
}

/** Whether the page is this account's. If it is another's, it is on its way out. */
export function claimPage(id: string): boolean {
  accountId ??= id;
  if (accountId !== id) startAfresh(location.pathname === "/sign-in" ? "/" : undefined);
  return accountId === id;
}

/** It empties the page first, so that an unsaved draft cannot ask to stay. */
export function startAfresh(address?: string): void {
  root?.unmount();
  root = undefined;
  queries.clear();
  if (address) location.replace(address);
  else location.reload();
}
