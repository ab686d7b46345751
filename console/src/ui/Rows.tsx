import { Checkbox, Table, VisuallyHidden } from "@mantine/core";
import type { MouseEvent, ReactNode } from "react";
import { useNavigate } from "react-router";

import { encode } from "@/json/value";

import { To } from "./links";

/** Each column's heading, and how to fill its cell. */
export type Cells<T> = Record<string, (row: T) => ReactNode>;

export interface RowsProps<T> {
  rows: T[];
  columns: Cells<T>;
  /** Where a row leads. Its first cell is the link. */
  link?: (row: T) => string;
  actions?: (row: T) => ReactNode;
  selection?: { idOf: (row: T) => string; ids: string[]; set: (ids: string[]) => void };
}

export function Rows<T>({ rows, columns, link, actions, selection }: RowsProps<T>) {
  const navigate = useNavigate();
  const keys = keysOf(rows);
  function follow(event: MouseEvent, row: T) {
    const isOnControl =
      event.target instanceof Element && event.target.closest("a, button, .controls");
    if (link && !isOnControl && getSelection()?.isCollapsed) void navigate(link(row));
  }
  return (
    <div className="rows" tabIndex={0}>
      <Table highlightOnHover={!!link} verticalSpacing={9} horizontalSpacing="md">
        <Table.Thead>
          <Table.Tr>
            {selection && (
              <Table.Th w={1}>
                <Checkbox
                  aria-label="Select all"
                  checked={selection.ids.length === rows.length}
                  onChange={({ target }) =>
                    selection.set(target.checked ? rows.map(selection.idOf) : [])
                  }
                />
              </Table.Th>
            )}
            {Object.keys(columns).map((heading) => (
              <Table.Th key={heading}>{heading}</Table.Th>
            ))}
            {actions && (
              <Table.Th w={1}>
                <VisuallyHidden>Actions</VisuallyHidden>
              </Table.Th>
            )}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row, index) => (
            <Table.Tr
              key={keys[index]}
              data-leads={link && ""}
              onClick={(event) => follow(event, row)}
            >
              {selection && <Selector id={selection.idOf(row)} {...selection} />}
              {Object.entries(columns).map(([heading, cell], column) => (
                <Table.Td key={heading}>
                  {link && column === 0 ? <To page={link(row)}>{cell(row)}</To> : cell(row)}
                </Table.Td>
              ))}
              {actions && (
                <Table.Td className="controls" py={0}>
                  <div>{actions(row)}</div>
                </Table.Td>
              )}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </div>
  );
}

/** A dialog that is open for a row must stay with it, and never pass to one that takes its place. */
function keysOf(rows: unknown[]): string[] {
  const seen = new Map<string, number>();
  return rows.map((row) => {
    const key = encode((row as { id?: unknown }).id ?? row);
    const repeats = seen.get(key) ?? 0;
    seen.set(key, repeats + 1);
    return `${repeats} ${key}`;
  });
}

function Selector({ id, ids, set }: { id: string; ids: string[]; set: (ids: string[]) => void }) {
  return (
    <Table.Td className="controls">
      <Checkbox
        aria-label={`Select ${id}`}
        checked={ids.includes(id)}
        onChange={({ target }) =>
          set(target.checked ? [...ids, id] : ids.filter((each) => each !== id))
        }
      />
    </Table.Td>
  );
}
