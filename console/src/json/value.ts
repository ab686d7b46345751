/**
 * JSON whose numbers stay exact. An integer that a float would round is a bigint, and a float that
 * would be written as an integer, such as `1.0`, is a LosslessNumber.
 */
import { isInteger, isLosslessNumber, LosslessNumber, parse, stringify } from "lossless-json";

export type Json = null | boolean | number | bigint | LosslessNumber | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}
export type Path = readonly (string | number)[];

export const MAY_BE_ALTERED = /\d{16}|\d\.0+\b|\de\+/;

function exactNumber(text: string): Json {
  const number = Number(text);
  if (isInteger(text)) return Number.isSafeInteger(number) ? number : BigInt(text);
  return isInteger(String(number)) ? new LosslessNumber(`${number}.0`) : number;
}

/** Throws a SyntaxError. The browser's own parser is far quicker, so it goes first where it can. */
export function decode(text: string): Json {
  return (MAY_BE_ALTERED.test(text) ? parse(text, null, exactNumber) : JSON.parse(text)) as Json;
}

export function tryDecode(text: string): Json | undefined {
  try {
    return decode(text);
  } catch {
    return undefined;
  }
}

export function encode(value: unknown, indent?: number): string {
  return stringify(value, null, indent) ?? "";
}

export function isNumber(value: Json | undefined): value is number | bigint | LosslessNumber {
  return typeof value === "number" || typeof value === "bigint" || isLosslessNumber(value);
}

export function isObject(value: Json | undefined): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isNumber(value);
}

export function asObject(value: Json | undefined): JsonObject {
  return isObject(value) ? value : {};
}

/** As the engine reads items: one value is a list of one, and nothing is an empty list. */
export function asList(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : value == null ? [] : [value];
}

export function asText(value: Json | undefined): string {
  return value == null ? "" : typeof value === "string" ? value : encode(value);
}

export function isSame(a: Json | undefined, b: Json | undefined): boolean {
  return a === b || encode(a) === encode(b);
}

/** A copy with one key changed where it stands, or left out if the value is undefined. */
export function withKey(object: JsonObject, key: string, value: Json | undefined): JsonObject {
  return value === undefined ? without(object, [key]) : { ...object, [key]: value };
}

export function without(object: JsonObject, keys: readonly string[]): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
}

export function mapValues(object: JsonObject, change: (value: Json, key: string) => Json) {
  return Object.fromEntries(Object.entries(object).map(([key, each]) => [key, change(each, key)]));
}

export function valueAt(value: Json | undefined, path: Path): Json | undefined {
  return path.reduce<Json | undefined>(
    (at, key) => (Array.isArray(at) ? at[Number(key)] : asObject(at)[key]),
    value,
  );
}
