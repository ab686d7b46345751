import { Anchor } from "@mantine/core";
import { Database, Filter, Plus } from "lucide-react";

import { api, urlOf } from "@/api/client";
import type { Request, Schemas } from "@/api/types";
import type { KindPages, Saved } from "@/definitions/DefinitionPage";
import { documentOf } from "@/definitions/document";
import { RulesField } from "@/definitions/fields";
import { FormAction, IN_ROW } from "@/forms/FormAction";
import { objectOf, type Schema, textField } from "@/forms/schema";
import { plainPreview } from "@/json/preview";
import {
  asList,
  asObject,
  asText,
  encode,
  isSame,
  type Json,
  type JsonObject,
  tryDecode,
} from "@/json/value";
import { useRights } from "@/shell/session";
import { Action, announce } from "@/ui/Action";
import { useParameter } from "@/ui/address";
import { DownloadButton } from "@/ui/DownloadButton";
import { List } from "@/ui/List";
import { count } from "@/ui/words";

import { UploadAction } from "./files";

const ROWS = "/v1/databases/{name}/rows";

/** A decimal stays text, which keeps every digit. */
const INPUTS: Record<string, Schema> = {
  text: textField(),
  integer: { type: "integer" },
  decimal: textField(),
  boolean: { enum: [true, false] },
  datetime: textField("Such as 2027-01-31T09:30:00Z."),
};

const FILTER = objectOf({ rules: { type: "array", items: { $ref: "Rule" } } });

const IMPORT = objectOf({
  mode: {
    enum: ["insert", "upsert"],
    default: "insert",
    description: "Upsert updates the rows that have the same key.",
  },
  encoding: textField("For anything but UTF-8, such as `windows-1252`."),
  decimalMark: {
    enum: [".", ","],
    description: "For numbers that could be read two ways, such as `1,234`.",
  },
  dateFormat: textField("For dates that are not ISO 8601, as in `%d/%m/%Y`."),
});

/** The rules that pick this row alone, if it has a key. */
function matchOf(row: JsonObject, { columns, unique }: JsonObject): Schemas["Rule"][] | undefined {
  const singles = Object.entries(asObject(columns)).flatMap(([name, column]) =>
    asObject(column).unique ? [[name]] : [],
  );
  const keys = [...singles, ...asList(unique).map((key) => asList(key).map(asText))];
  return keys
    .find((key) => key.every((column) => row[column] != null))
    ?.map((column) => ({ column, value: row[column] }));
}

function Cell({ value, type }: { value: Json | undefined; type: Json | undefined }) {
  const { fileId, name } = asObject(value);
  if (type !== "file" || !fileId) return plainPreview(value);
  return (
    <Anchor inherit href={urlOf("/v1/files/{id}", { path: { id: asText(fileId) } })} download>
      {asText(name)}
    </Anchor>
  );
}

function Table({ name, stored }: Saved) {
  const document = documentOf(stored);
  const types = Object.entries(asObject(document.columns)).map(
    ([column, each]) => [column, asText(asObject(each).type)] as const,
  );
  const path = { name };
  const [match, setMatch] = useParameter("match");
  const mayWrite = useRights().may("write", "database", name);
  const form = {
    schema: objectOf(
      Object.fromEntries(types.map(([column, type]) => [column, INPUTS[type] ?? {}])),
    ),
    hints: Object.fromEntries(types.map(([column]) => [column, { label: column }])),
  };
  const remove = async (rows: string) =>
    announce(
      `Deleted ${count((await api.delete(ROWS, { path, query: { match: rows } })).count, "row")}.`,
    );

  function actions(item: Json) {
    const row = asObject(item);
    const key = matchOf(row, document);
    if (!key) return null;
    const changesTo = (edited: JsonObject, opened: JsonObject) =>
      types.flatMap(([column]) =>
        isSame(opened[column], edited[column] ?? null)
          ? []
          : [[column, edited[column] ?? null] as const],
      );
    return (
      <>
        <FormAction
          {...form}
          label="Edit"
          verb="Save the row"
          button={IN_ROW}
          initial={row}
          submit={(edited, opened) =>
            api.patch(ROWS, {
              path,
              body: { match: key, values: Object.fromEntries(changesTo(edited, opened)) },
            })
          }
        />
        <Action
          {...IN_ROW}
          label="Delete"
          confirm="The row cannot be had back."
          run={() => remove(encode(key))}
        />
      </>
    );
  }

  return (
    <List
      title={match ? "Matching rows" : "Rows"}
      route={ROWS}
      request={{ path, query: { match } }}
      columns={Object.fromEntries(
        types.map(([column, type]) => [
          column,
          (row: Json) => <Cell value={asObject(row)[column]} type={type} />,
        ]),
      )}
      actions={mayWrite ? actions : undefined}
      tools={
        <>
          <FormAction
            label="Filter"
            verb="Apply"
            icon={Filter}
            schema={FILTER}
            hints={{ rules: { widget: RulesField } }}
            initial={{ database: name, rules: tryDecode(match ?? "") ?? [] }}
            submit={(given) => setMatch(asList(given.rules).length ? encode(given.rules) : null)}
          />
          {mayWrite && match && (
            <Action
              label="Delete all matching"
              confirm="Every row that matches, on any page, is deleted for good."
              run={() => remove(match)}
            />
          )}
          <DownloadButton label="Export CSV" url={urlOf("/v1/databases/{name}/export", { path })} />
          {mayWrite && (
            <UploadAction<Request<"post", "/v1/databases/{name}/import">["query"]>
              label="Import CSV"
              about="All of it or nothing. Its header names the columns."
              schema={IMPORT}
              upload={async (body, query) =>
                announce(
                  `Imported ${count((await api.post("/v1/databases/{name}/import", { path, query, body })).count, "row")}.`,
                )
              }
            />
          )}
          {mayWrite && (
            <FormAction
              {...form}
              label="Add a row"
              icon={Plus}
              submit={(row) => api.post(ROWS, { path, body: { rows: [row] } })}
            />
          )}
        </>
      }
      empty={{
        icon: Database,
        title: match ? "No row matches" : "No rows yet",
        advice: match
          ? "Change the filter."
          : "Add one, import a CSV file, or write to it from a Database step.",
      }}
    />
  );
}

export const databases: KindPages = {
  plural: "databases",
  blank: { columns: { id: { type: "integer", unique: true } } },
  columns: { Columns: ({ columns }) => Object.keys(asObject(columns)).join(", ") },
  tabs: { Rows: Table },
  opensOnContent: true,
};
