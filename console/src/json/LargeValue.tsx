/** A value that a record leaves out for its size, which is fetched a page at a time. */
import { Button, Group, NumberInput, Stack, Text } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ComponentProps, useState } from "react";

import { send } from "@/api/client";
import type { AnyRoute, Schemas } from "@/api/types";
import { DownloadButton } from "@/ui/DownloadButton";
import { Loaded } from "@/ui/states";
import { bytes, count } from "@/ui/words";

import { JsonView } from "./JsonView";
import classes from "./JsonView.module.css";
import { asList, asObject, type Json, without } from "./value";

export type Omitted = Schemas["Omitted"];
type Page = Schemas["PayloadPage"];

const AT_ONCE = { members: 100, characters: 20_000 };
const NOUNS = { list: "item", object: "key", string: "character", scalar: "value" };

/** Asks the address of an omitted value, which has a query of its own. */
export function getPayload(url: string, query: Record<string, number | boolean>) {
  const { pathname, searchParams } = new URL(url, location.href);
  return send("get", pathname as AnyRoute, {
    query: { ...Object.fromEntries(searchParams), ...query },
  });
}

/** A field of a record, whether it is inline or omitted. */
export function PayloadView(props: ComponentProps<typeof JsonView> & { omitted?: Omitted }) {
  return props.omitted ? <LargeValue of={props.omitted} /> : <JsonView {...props} />;
}

export function LargeValue({ of, name, isOpen }: { of: Omitted; name?: string; isOpen?: boolean }) {
  const [opened, setOpened] = useState(isOpen ? of.url : undefined);
  const isBrowsing = opened === of.url;
  return (
    <Stack gap={6}>
      <Group gap={8}>
        <Text c="dimmed" flex={1}>
          {name ? `${name}: ${bytes(of.size)}` : `${bytes(of.size)}, too large to show at once`}
        </Text>
        {!isBrowsing && (
          <Button variant="default" onClick={() => setOpened(of.url)}>
            Browse
          </Button>
        )}
        <DownloadButton url={`${of.url}&whole=true`} />
      </Group>
      {isBrowsing ? (
        <Pages key={of.url} of={of} />
      ) : (
        <div className={classes.view}>{of.preview.slice(0, 300)}…</div>
      )}
    </Stack>
  );
}

function Pages({ of: { url, preview } }: { of: Omitted }) {
  // A page's length depends on its members' sizes, so going back retraces the offsets.
  const [offsets, setOffsets] = useState([0]);
  const offset = offsets.at(-1) ?? 0;
  const limit = preview.startsWith('"') ? AT_ONCE.characters : AT_ONCE.members;
  const query = useQuery({
    queryKey: ["payload", url, offset],
    queryFn: () => getPayload(url, { offset, limit }) as Promise<unknown> as Promise<Page>,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return (
    <Loaded query={query}>
      {(page) => (
        <>
          {(page.offset > 0 || page.nextOffset !== null) && (
            <Group gap={8}>
              <Text>From</Text>
              <NumberInput
                size="xs"
                w={96}
                aria-label={`First ${NOUNS[page.type]}`}
                min={0}
                max={page.count - 1}
                allowDecimal={false}
                allowNegative={false}
                value={offset}
                onChange={(value) =>
                  typeof value === "number" && value !== offset && setOffsets([value])
                }
              />
              <Text c="dimmed" flex={1}>
                of {count(page.count, NOUNS[page.type])}
              </Text>
              <Button
                variant="default"
                disabled={offset === 0}
                onClick={() =>
                  setOffsets(
                    offsets.length > 1 ? offsets.slice(0, -1) : [Math.max(offset - limit, 0)],
                  )
                }
              >
                Previous
              </Button>
              <Button
                variant="default"
                disabled={page.nextOffset === null || query.isPlaceholderData}
                onClick={() => setOffsets([...offsets, page.nextOffset ?? 0])}
              >
                Next
              </Button>
            </Group>
          )}
          <Members key={page.offset} page={page} />
        </>
      )}
    </Loaded>
  );
}

function Members({ page: { type, value, offset, omitted = {} } }: { page: Page }) {
  if (type === "string" || type === "scalar") return <JsonView value={value} />;
  const numbered = (item: Json, index: number) => [String(offset + index), item] as const;
  const all = type === "list" ? Object.fromEntries(asList(value).map(numbered)) : asObject(value);
  const large = Object.entries(omitted);
  const small = without(all, Object.keys(omitted));
  return (
    <>
      {Object.keys(small).length > 0 && <JsonView value={small} />}
      {large.map(([key, each]) => (
        <div key={key} className={classes.members}>
          <LargeValue
            of={each}
            name={type === "list" ? `Item ${key}` : key}
            isOpen={large.length === 1}
          />
        </div>
      ))}
    </>
  );
}
