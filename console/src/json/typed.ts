/** What a value looks like in a text box, and what typed text means. */
import { decode, encode, isNumber, type Json, tryDecode } from "./value";

/** JSON is that value, and anything else is text. So is a number that would not come back as typed. */
export function fromTyped(text: string): Json {
  const value = tryDecode(text);
  if (value === undefined) return text;
  return isNumber(value) && encode(value) !== text.trim() ? text : value;
}

export function toTyped(value: Json | undefined, widestLine = 40): string {
  if (typeof value === "string") return fromTyped(value) === value ? value : encode(value);
  const line = encode(value);
  return line.length > widestLine ? encode(value, 2) : line;
}

/** Why text that begins like an object or a list is not one. */
export function jsonMistake(text: string): string | undefined {
  if (!/^\s*(\{(?!\{)|\[\s*["{[\d])/.test(text)) return undefined;
  try {
    decode(text);
    return undefined;
  } catch (error) {
    return error instanceof Error ? error.message : undefined;
  }
}

export function typeName(value: Json): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "list";
  if (typeof value === "string") return "text";
  return isNumber(value) ? "number" : typeof value;
}
