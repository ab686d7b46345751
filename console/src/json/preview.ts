import { asText, encode, isObject, type Json } from "./value";

/** A value on one line. It reads no more of a huge one than it shows. */
export function preview(value: Json | undefined, room = 80): string {
  if (typeof value === "string") return encode(shortened(value, room));
  if (Array.isArray(value)) return `[${joined(value, room, preview)}]`;
  if (!isObject(value)) return encode(value);
  const member = (key: string, left: number) =>
    `${shortened(key, left)}: ${preview(value[key], left - key.length)}`;
  return `{${joined(Object.keys(value), room, member)}}`;
}

/** The same, but text goes without quotes. */
export function plainPreview(value: Json | undefined, room = 80): string {
  return typeof value === "object" && value ? preview(value, room) : shortened(asText(value), room);
}

function shortened(text: string, room: number): string {
  return text.length > room ? `${text.slice(0, Math.max(room, 0))}…` : text;
}

function joined<T>(members: T[], room: number, show: (member: T, room: number) => string): string {
  let text = "";
  for (const member of members) {
    if (text) text += ", ";
    if (text.length + (text ? 10 : 0) >= room) return `${text}…`;
    text += show(member, room - text.length - 2);
  }
  return text;
}
