import { Button, Group, Text } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { SearchX } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useSearchParams } from "react-router";

import type { AnyRequest } from "@/api/client";
import { getPage } from "@/api/queries";
import type { ItemOf, ListRoute, Request } from "@/api/types";
import { encode } from "@/json/value";

import { type Filter, FilterInput } from "./Filters";
import { Card } from "./Page";
import { Rows, type RowsProps } from "./Rows";
import { Empty, type EmptyProps, Loaded } from "./states";

interface Props<R extends ListRoute> extends Omit<RowsProps<ItemOf<R>>, "rows" | "selection"> {
  route: R;
  request?: NoInfer<Request<"get", R>>;
  title?: string;
  filters?: Filter[];
  /** Buttons above the list. */
  tools?: ReactNode;
  empty: EmptyProps;
  bulk?: {
    idOf: (row: ItemOf<R>) => string;
    actions: (rows: ItemOf<R>[], clear: () => void) => ReactNode;
  };
}

/** Any list of the API. It holds one page at a time, so its cost does not grow with the history. */
export function List<R extends ListRoute>(props: Props<R>) {
  const { route, title, filters = [], tools, empty, bulk, ...table } = props;
  const [search] = useSearchParams();
  const chosen = filters.filter(({ name }) => search.has(name));
  const given = (props.request ?? {}) as AnyRequest;
  const query = Object.fromEntries(chosen.map(({ name }) => [name, search.get(name)]));
  const request = { ...given, query: { ...query, ...given.query } };

  const [cursors, setCursors] = useCursors(encode(request));
  const cursor = cursors.at(-1);
  const page = useQuery({
    queryKey: [route, request, cursor],
    queryFn: () => getPage(route, request, { cursor }),
    placeholderData: keepPreviousData,
  });
  const next = page.data?.nextCursor;

  const [ids, setIds] = useState<string[]>([]);
  const selected = (bulk && page.data?.items.filter((row) => ids.includes(bulk.idOf(row)))) ?? [];
  const selection = bulk && { idOf: bulk.idOf, ids: selected.map(bulk.idOf), set: setIds };

  return (
    <>
      {(filters.length > 0 || (tools && !title)) && (
        <Group gap={8}>
          {filters.map((filter) => (
            <FilterInput key={filter.name} {...filter} />
          ))}
          <Group gap={8} ml="auto">
            {!title && tools}
          </Group>
        </Group>
      )}
      <Card title={title} actions={tools} isFlush>
        <Loaded query={page}>
          {({ items }) =>
            items.length ? (
              <Rows {...table} rows={items} selection={selection} />
            ) : chosen.length ? (
              <Empty icon={SearchX} title="Nothing matches" advice="Change or clear the filters." />
            ) : (
              <Empty {...empty} />
            )
          }
        </Loaded>
      </Card>
      {(next || cursor) && (
        <Group justify="end" gap={8}>
          <Text c="dimmed">Page {cursors.length + 1}</Text>
          <Button
            variant="default"
            disabled={!cursor}
            onClick={() => setCursors(cursors.slice(0, -1))}
          >
            Previous
          </Button>
          <Button
            variant="default"
            disabled={!next || page.isPlaceholderData}
            onClick={() => next && setCursors([...cursors, next])}
          >
            Next
          </Button>
        </Group>
      )}
      {selected.length > 0 && (
        <Group className="bulk" gap={8} role="toolbar" aria-label="With the selected">
          <Text fw={500} mx={8}>
            {selected.length} selected
          </Text>
          {bulk?.actions(selected, () => setIds([]))}
        </Group>
      )}
    </>
  );
}

/** The way to the present page. It starts over when the list is asked for differently. */
function useCursors(request: string) {
  const [state, setState] = useState({ request, cursors: [] as string[] });
  const set = (cursors: string[]) => setState({ request, cursors });
  return [state.request === request ? state.cursors : [], set] as const;
}
