import { stringify } from "yaml";

import type { Schemas } from "@/api/types";
import { asText, type JsonObject, without } from "@/json/value";

/** A definition as the API gives it: its own keys, with those of its record beside them. */
export type Stored = Schemas["DefinitionView"];

const BESIDE = [
  "id",
  "version",
  "createdAt",
  "updatedAt",
  "deletedAt",
  "schedule",
  "hook",
  "warnings",
];

/** The definition alone, as a file would hold it. */
export function documentOf(stored: Stored): JsonObject {
  return without(stored as unknown as JsonObject, BESIDE);
}

export function nameOf(stored: Stored): string {
  return asText(documentOf(stored).name);
}

export function toYaml(document: JsonObject): string {
  // Positions are many and dull, so each takes one line, at the end.
  const { layout, ...others } = document;
  const options = { lineWidth: 0, aliasDuplicateObjects: false };
  const text = stringify(others, options);
  return layout
    ? text + stringify({ layout }, options).replace(/:\n +- (\S+)\n +- (\S+)/g, ": [$1, $2]")
    : text;
}
