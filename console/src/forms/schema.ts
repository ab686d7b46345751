/** As much of JSON Schema as a form needs. The server does the validating. */
import type { Json } from "@/json/value";

export interface Schema {
  $ref?: string;
  $defs?: Models;
  /** Once resolved, the name under `$defs` that it came from. */
  model?: string;
  type?: string | string[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  enum?: Json[];
  const?: Json;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  patternProperties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  default?: Json;
  description?: string;
  format?: string;
  examples?: Json[];
  /** What sort of text a field holds, such as `secret` or `html`. */
  "x-stepwell"?: string;
  /** The keys of which an object takes exactly one. */
  "x-alternatives"?: string[];
  /** The label for having none of them, if that is allowed. */
  "x-no-alternative"?: string;
  /** The icon of each tool that a step may name. */
  "x-icons"?: Record<string, string>;
}

export type Models = Record<string, Schema>;

const modelOf = ({ $ref }: Schema) => $ref?.split("/").at(-1);

/** Follows a reference, and takes "X or null" as X. */
export function resolve(schema: Schema, models: Models): Schema {
  const model = modelOf(schema);
  if (model) return { ...models[model], ...schema, $ref: undefined, model };
  const [only, ...others] = schema.anyOf?.filter(({ type }) => type !== "null") ?? [];
  if (only && !others.length) return resolve({ ...only, ...schema, anyOf: only.anyOf }, models);
  if (!Array.isArray(schema.type)) return schema;
  const types = schema.type.filter((type) => type !== "null");
  return { ...schema, type: types.length === 1 ? types[0] : undefined };
}

export function variantsOf(schema: Schema, models: Models): Schema[] {
  return (schema.anyOf ?? schema.oneOf ?? []).map((each) => resolve(each, models));
}

export function isCondition(schema: Schema): boolean {
  return (schema.anyOf ?? schema.oneOf ?? []).some((each) => modelOf(each) === "Comparison");
}

/** The schema of every value of an object whose keys are free. */
export function valuesOf({ additionalProperties, patternProperties = {} }: Schema): Schema {
  if (typeof additionalProperties === "object") return additionalProperties;
  return Object.values(patternProperties)[0] ?? {};
}

export function objectOf(properties: Record<string, Schema>, required: string[] = []): Schema {
  return { type: "object", properties, required };
}

export function textField(description?: string, format?: string): Schema {
  return { type: "string", description, format };
}
