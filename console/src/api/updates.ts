/** The server says what has changed, and whatever shows it is fetched again. */
import { useDocumentVisibility } from "@mantine/hooks";
import { useEffect, useState } from "react";

import { queries, SESSION } from "./queries";
import { refresh, refreshAll } from "./refreshing";

interface Hint {
  kind: string;
  id: string;
}

const REOPEN_MS = 2000;
const LONGEST_REOPEN_MS = 10_000;

/** The routes whose answers each kind of change bears on. */
const ROUTES: Record<string, RegExp> = {
  run: /^\/v1\/(runs|overview|credits)|\/(backlog|rows)/,
  job: /^\/v1\/(jobs|overview)|\/rows/,
  delivery: /^\/v1\/(webhooks|overview)/,
  event: /^\/v1\/event-/,
  definition: /^\/v1\/(?!runs|jobs|webhooks|event-history|storage|audit|approvals|tools$)/,
  firing: /\/(firings|next|overview|cron)$/,
  drop: /\/dropped$/,
  approval: /^\/v1\/(approvals|overview)/,
  message: /^\/v1\/me\/messages/,
  storage: /^\/v1\/storage/,
  file: /^\/v1\/projects\/.*\/files/,
  secret: /^\/v1\/secrets/,
  key: /\/keys$/,
  incident: /^\/v1\/(incidents|overview)/,
  audit: /^\/v1\/audit/,
};

function apply(hints: Hint[]): void {
  refresh((route, { path }) =>
    hints.some(({ kind, id }) => ROUTES[kind]?.test(route) && (path?.id ?? id) === id),
  );
}

/** Whether the stream is open. The browser resumes it by itself, unless the server refused it. */
export function useUpdates(): boolean {
  const [isLive, setLive] = useState(true);
  // Over HTTP/1.1 all tabs share six connections, so six streams would stall every request.
  // A new stream begins with a reset, which catches up on what a hidden tab has missed.
  const isHidden = useDocumentVisibility() === "hidden";
  useEffect(() => {
    if (isHidden) return;
    let source: EventSource;
    let timer: number | undefined;
    let pause = REOPEN_MS;
    function reopen() {
      source.close();
      void queries.invalidateQueries({ queryKey: SESSION });
      timer = window.setTimeout(open, pause);
      pause = Math.min(2 * pause, LONGEST_REOPEN_MS);
    }
    function open() {
      source = new EventSource("/v1/updates");
      source.addEventListener("open", () => {
        setLive(true);
        pause = REOPEN_MS;
      });
      source.addEventListener("hints", ({ data }: MessageEvent<string>) =>
        apply(JSON.parse(data) as Hint[]),
      );
      source.addEventListener("reset", refreshAll);
      source.addEventListener("ended", reopen);
      source.addEventListener("error", () => {
        setLive(false);
        if (source.readyState !== EventSource.CLOSED) return;
        // An account with too many streams is refused for as long as they last, and still reads.
        refreshAll();
        reopen();
      });
    }
    open();
    return () => {
      source.close();
      clearTimeout(timer);
    };
  }, [isHidden]);
  return isLive;
}
