import { isLosslessNumber } from "lossless-json";
import { Document, isMap, isSeq, Scalar, visit } from "yaml";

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
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** The definition alone, as a file would hold it. */
export function documentOf(stored: Stored): JsonObject {
  const shown = stored as unknown as JsonObject;
  // A provider's own `id` is a path, and stands in the place of its record's.
  const hasOwnId = shown.kind === "Provider" && !UUID.test(stored.id);
  return without(shown, hasOwnId ? BESIDE.filter((key) => key !== "id") : BESIDE);
}

export function nameOf(stored: Stored): string {
  return asText(documentOf(stored).name);
}

/** The server's reader takes these for line breaks, or refuses them, unless they are escaped. */
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

function withFraction(_: unknown, value: unknown): unknown {
  if (!isLosslessNumber(value)) return value;
  return Object.assign(new Scalar(Number(value.value)), { minFractionDigits: 1 });
}

export function toYaml(document: JsonObject): string {
  const yaml = new Document(document, withFraction, { aliasDuplicateObjects: false });
  visit(yaml, {
    Scalar(_, node) {
      const text = typeof node.value === "string" ? node.value : "";
      if (text === "<<" || text.search(UNPRINTABLE) >= 0) node.type = "QUOTE_DOUBLE";
    },
  });
  // Positions are many and dull, so each takes one line.
  const layout = yaml.get("layout");
  if (isMap(layout)) for (const { value } of layout.items) if (isSeq(value)) value.flow = true;
  return yaml
    .toString({ lineWidth: 0, flowCollectionPadding: false })
    .replace(UNPRINTABLE, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
