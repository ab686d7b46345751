import { type ComponentType, createContext, use } from "react";

import type { Problem } from "@/api/types";
import type { Json, JsonObject, Path } from "@/json/value";

import { asSentence } from "@/ui/words";

import type { Models, Schema } from "./schema";

export interface FieldProps {
  label: string;
  /** For a value whose label is plain from where it stands. It is still read out. */
  isBare?: boolean;
  schema: Schema;
  isRequired?: boolean;
  path: Path;
  /** Undefined is a key that is left out. */
  value: Json | undefined;
  onChange: (value: Json | undefined) => void;
  /** The object that the value is in. */
  parent?: JsonObject;
}

/** What a schema cannot say about a field. */
export interface Hint {
  label?: string;
  description?: string;
  widget?: ComponentType<FieldProps>;
  /** Whether it applies. A field that has a value is shown all the same. */
  when?: (parent: JsonObject) => boolean;
}

export interface Variable {
  path: string;
  /** From the last run or the demo data, if either has one. */
  value?: Json;
}

export interface Form {
  models: Models;
  /** By `Model.key`, or by `:marker` for every field with that marker or format in its schema. */
  hints: Record<string, Hint>;
  /** By model, the keys of which it takes exactly one. */
  alternatives: Record<string, string[]>;
  problems: Problem[];
  variables: Variable[];
  isReadOnly: boolean;
}

export const FormContext = createContext<Form>({
  models: {},
  hints: {},
  alternatives: {},
  problems: [],
  variables: [],
  isReadOnly: false,
});

export function isUnder(location: Path, path: Path): boolean {
  return path.every((key, index) => String(key) === String(location[index]));
}

/** What is wrong at a place, or anywhere inside it. */
export function useMistake(path: Path, { inside = true } = {}): string | undefined {
  const found = use(FormContext).problems.find(
    ({ location, severity }) =>
      severity === "error" &&
      isUnder(location, path) &&
      (inside || location.length === path.length),
  );
  return found && asSentence(found.message);
}
