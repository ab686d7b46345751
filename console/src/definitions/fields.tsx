/** Fields whose form depends on another definition: a tool's input, and a database's columns. */
import { useDebouncedValue } from "@mantine/hooks";
import { useQueries, useQuery } from "@tanstack/react-query";
import { createContext, use, useState } from "react";

import { getting, gettingAll } from "@/api/queries";
import { ListField, MapField } from "@/forms/collections";
import type { FieldProps } from "@/forms/context";
import { Fields } from "@/forms/Fields";
import { FormScope } from "@/forms/FormScope";
import { resolve, type Schema } from "@/forms/schema";
import { ProseField, ValueField } from "@/forms/texts";
import { asList, asObject, asText, isObject, type Json } from "@/json/value";
import { Loading } from "@/ui/states";

import { documentOf } from "./document";
import { NameField, useNames } from "./pickers";

/** The installed tools, and those of every toolset that the user may see. */
export function useTools(isWanted = true) {
  const toolsets = [undefined, ...useNames("toolsets")];
  return useQueries({
    queries: toolsets.map((toolset) => ({
      ...gettingAll("/v1/tools", { query: { toolset } }),
      enabled: isWanted,
      staleTime: 60_000,
    })),
    combine: (lists) => lists.flatMap(({ data = [] }) => data),
  });
}

function useTool(tool: Json | undefined) {
  const [name] = useDebouncedValue(asText(tool), 300);
  return useQuery({
    ...getting("/v1/tools/{name}", { path: { name } }),
    enabled: !!name,
    staleTime: 60_000,
  });
}

export function ToolField(props: FieldProps) {
  const description =
    useTool(props.value).data?.description.slice(0, 300) ?? props.schema.description;
  // A toolset may have a thousand tools, which are of no use until another is looked for.
  const [isLooking, setLooking] = useState(false);
  const names = useTools(isLooking).map(({ name }) => name);
  return (
    <div onFocus={() => setLooking(true)}>
      <NameField {...props} schema={{ description }} names={names} />
    </div>
  );
}

export function ConnectionField(props: FieldProps) {
  const need = useTool(props.parent?.tool).data?.connection;
  const names = useNames("connections");
  if (need === "none" && props.value == null) return null;
  return (
    <NameField
      {...props}
      names={names}
      isRequired={!!need && need !== "none" && need !== "optional"}
    />
  );
}

/** Inputs that usually run to several lines. */
const PROSE = ["text", "html", "body", "message", "caption"];

export function ToolInputField(props: FieldProps) {
  const { path, value, onChange, parent } = props;
  const { data: tool, isLoading } = useTool(parent?.tool);
  if (isLoading) return <Loading />;
  const given = asObject(tool?.inputSchema) as Schema;
  const models = given.$defs ?? {};
  const schema = resolve(given, models);
  if (!schema.properties) return <MapField {...props} label="Input" />;
  // A key that the tool does not take is still there to be seen and removed.
  const strays = Object.keys(asObject(value)).filter((key) => !schema.properties?.[key]);
  const properties = {
    ...schema.properties,
    ...Object.fromEntries(strays.map((key) => [key, {}])),
  };
  const prose = PROSE.filter((key) => resolve(properties[key] ?? {}, models).type === "string");
  const hints = Object.fromEntries(prose.map((key) => [`Input.${key}`, { widget: ProseField }]));
  return (
    <FormScope models={models} hints={hints} alternatives={{}}>
      {" "}
      <Fields
        schema={{ ...schema, properties, model: "Input" }}
        path={path}
        value={asObject(value)}
        onChange={onChange}
      />
    </FormScope>
  );
}

/** A bare name is short for `{tool: NAME}`, and goes back to being one. */
export function AgentToolsField(props: FieldProps) {
  const long = (entry: Json) => (isObject(entry) ? entry : { tool: entry });
  const short = (entry: Json) =>
    isObject(entry) && Object.keys(entry).join() === "tool" ? (entry.tool ?? entry) : entry;
  return (
    <ListField
      {...props}
      schema={{ ...props.schema, items: { $ref: "AgentTool" } }}
      value={asList(props.value).map(long)}
      onChange={(entries) => props.onChange(entries && asList(entries).map(short))}
    />
  );
}

export function useColumns(database: Json | undefined): string[] {
  const name = asText(database);
  const isKnown = useNames("databases").includes(name);
  const { data } = useQuery({
    ...getting("/v1/databases/{name}", { path: { name } }),
    enabled: isKnown,
  });
  return data ? Object.keys(asObject(documentOf(data).columns)) : [];
}

const Columns = createContext<string[]>([]);

export function RulesField(props: FieldProps) {
  return (
    <Columns value={useColumns(props.parent?.database)}>
      <ListField {...props} />
    </Columns>
  );
}

export function ColumnField(props: FieldProps) {
  return <NameField {...props} names={use(Columns)} />;
}

/** Columns and their values, unless one variable gives them all. */
export function RowValuesField(props: FieldProps) {
  const columns = useColumns(props.parent?.database);
  return typeof props.value === "string" ? (
    <ValueField {...props} />
  ) : (
    <MapField {...props} suggestions={columns} />
  );
}
