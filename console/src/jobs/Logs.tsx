import { Button } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { memo, useLayoutEffect, useRef, useState } from "react";

import { api } from "@/api/client";
import { queries } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { LongText } from "@/json/JsonView";
import { download } from "@/ui/download";
import { Card } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/states";
import { count } from "@/ui/words";

import classes from "./Logs.module.css";

type Line = Schemas["LogLineView"];

const LINES_AT_ONCE = 500;
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

/** Each refresh asks only for the lines after those that it has. */
function useLines(id: string) {
  const queryKey = ["/v1/jobs/{id}/logs", { path: { id } }];
  return useQuery({
    queryKey,
    structuralSharing: false,
    async queryFn() {
      let lines = queries.getQueryData<Line[]>(queryKey) ?? [];
      for (;;) {
        const cursor = lines.at(-1)?.number;
        const page = await api.get("/v1/jobs/{id}/logs", {
          path: { id },
          query: { cursor, limit: 5000 },
        });
        if (page.items.length) lines = lines.concat(page.items);
        if (!page.nextCursor) return lines;
      }
    },
  });
}

export function Logs({ id }: { id: string }) {
  const query = useLines(id);
  const save = () =>
    download(`${id}.log`, query.data?.map(({ text }) => `${text}\n`).join("") ?? "");
  return (
    <Card
      title="Log"
      isFlush
      actions={
        !!query.data?.length && (
          <Button variant="default" size="compact-xs" fz={12} onClick={save}>
            Download
          </Button>
        )
      }
    >
      <Loaded query={query}>
        {(lines) =>
          lines.length ? (
            <Tail lines={lines} />
          ) : (
            <Empty
              title="Nothing is logged"
              advice="What the code prints appears here as it runs."
            />
          )
        }
      </Loaded>
    </Card>
  );
}

/** It follows the end, unless the reader has scrolled up. */
function Tail({ lines }: { lines: Line[] }) {
  const [shown, setShown] = useState(LINES_AT_ONCE);
  const view = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) view.current?.scrollTo({ top: view.current.scrollHeight });
  }, [lines]);
  return (
    <div
      ref={view}
      className={classes.log}
      role="log"
      aria-label="Lines"
      tabIndex={0}
      onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) => {
        isAtEnd.current = scrollHeight - scrollTop - clientHeight < 20;
      }}
    >
      {lines.length > shown && (
        <Button
          variant="default"
          size="compact-xs"
          fz={12}
          m={6}
          onClick={() => setShown(shown * 2)}
        >
          Show more of the {count(lines.length - shown, "earlier line")}
        </Button>
      )}
      {lines.slice(-shown).map((line) => (
        <Printed key={line.number} line={line} />
      ))}
    </div>
  );
}

const Printed = memo(function Printed({ line: { at, stream, text } }: { line: Line }) {
  return (
    <div className={classes.line} data-stream={stream}>
      <time dateTime={at}>{CLOCK.format(new Date(at))}</time>
      <pre>
        <LongText text={text} />
      </pre>
    </div>
  );
});
