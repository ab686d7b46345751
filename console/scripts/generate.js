// Writes the API's types from its OpenAPI document. Only types come from that file, so a build
// works without it, and every check makes it anew.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";

import openapiTypes, { astToString } from "openapi-typescript";
import ts from "typescript";

const SHAPES = ["type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const"];

const command = process.env.STEPWELL ?? "../.venv/bin/stepwell";
const document = execFileSync(command, ["openapi"], { encoding: "utf8", maxBuffer: Infinity });

const types = await openapiTypes(JSON.parse(document), {
  defaultNonNullable: false,
  inject: 'import type { Json, JsonObject } from "@/json/value";',
  transform(schema) {
    if (!SHAPES.some((key) => key in schema)) return ts.factory.createTypeReferenceNode("Json");
    if (schema.type === "array" && !Object.keys(schema.items ?? {}).length)
      return ts.factory.createArrayTypeNode(ts.factory.createTypeReferenceNode("Json"));
    if (schema.additionalProperties === true && !schema.properties)
      return ts.factory.createTypeReferenceNode("JsonObject");
  },
});
writeFileSync("src/api/generated.ts", astToString(types));
