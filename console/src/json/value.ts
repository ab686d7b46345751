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
const INTEGER_KEY = /"\d+"\s*:/;
const TEXT_OR_KEY = /"[^"\\]*(?:\\.[^"\\]*)*"(\s*:)?/g;

function exactNumber(text: string): Json {
  const number = Number(text);
  if (isInteger(text)) return Number.isSafeInteger(number) ? number : BigInt(text);
  return isInteger(String(number)) ? new LosslessNumber(`${number}.0`) : number;
}

/** The browser's own parser is far quicker, so it goes first where it can. */
function parseExactly(text: string): Json {
  return (MAY_BE_ALTERED.test(text) ? parse(text, null, exactNumber) : JSON.parse(text)) as Json;
}

/** Reads JSON with its numbers and the order of its keys intact. Throws a SyntaxError. */
export function decode(text: string): Json {
  const value = parseExactly(text);
  if (!INTEGER_KEY.test(text)) return value;
  // A parser would move such keys to the front, so it is given every key with a letter before it.
  const marked = text.replace(TEXT_OR_KEY, (token, colon) =>
    colon ? `"k${token.slice(1)}` : token,
  );
  return unmarked(parseExactly(marked));
}

function unmarked(value: Json): Json {
  if (Array.isArray(value)) return value.map(unmarked);
  if (!isObject(value)) return value;
  return objectOf(Object.entries(value).map(([key, each]) => [key.slice(1), unmarked(each)]));
}

/** Like `Object.fromEntries`, but keys such as "2024" stay where they are, and are not sorted. */
export function objectOf(entries: readonly (readonly [string, Json])[]): JsonObject {
  const object = Object.fromEntries(entries);
  const keys = [...new Set(entries.map(([key]) => key))];
  if (Object.keys(object).every((key, index) => key === keys[index])) return object;
  // With a prototype of its own, the query cache keeps it as it is and makes no plain copy.
  Object.setPrototypeOf(object, {});
  return new Proxy(object, { ownKeys: () => keys });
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
  if (value === undefined) return without(object, [key]);
  return objectOf([...Object.entries(object), [key, value]]);
}

export function without(object: JsonObject, keys: readonly string[]): JsonObject {
  return objectOf(Object.entries(object).filter(([key]) => !keys.includes(key)));
}

export function mapValues(object: JsonObject, change: (value: Json, key: string) => Json) {
  return objectOf(Object.entries(object).map(([key, each]) => [key, change(each, key)]));
}

export function valueAt(value: Json | undefined, path: Path): Json | undefined {
  return path.reduce<Json | undefined>(
    (at, key) => (Array.isArray(at) ? at[Number(key)] : asObject(at)[key]),
    value,
  );
}
