import { isLosslessNumber } from "lossless-json";

import { shapeOf } from "@/graph/types";

import { decode, isObject, type Json, mapValues, MAY_BE_ALTERED } from "./value";

/** The keys, of definitions and of records, under which any value is a user's own. */
const PAYLOADS = new Set(
  `body cancel defaults demoData document headers initial input match message metadata output
  outputSchema request respond response result value values with`.split(/\s+/),
);

/** An answer of the API. It writes its own floats as `30.0` too, and those become plain numbers. */
export function decodeAnswer(text: string): Json {
  const value = decode(text);
  return MAY_BE_ALTERED.test(text) ? plain(value) : value;
}

function plain(value: Json): Json {
  if (isLosslessNumber(value)) return Number(value.value);
  if (Array.isArray(value)) return value.map(plain);
  if (!isObject(value)) return value;
  const isPayload = (key: string) =>
    PAYLOADS.has(key) || (key === "items" && shapeOf(value.type) === "map");
  return mapValues(value, (each, key) => (isPayload(key) ? each : plain(each)));
}
