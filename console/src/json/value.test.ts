import { replaceEqualDeep } from "@tanstack/react-query";
import { expect, test } from "vitest";

import { decodeAnswer } from "./answers";
import { preview } from "./preview";
import { fromTyped, toTyped } from "./typed";
import { asObject, decode, encode, type Json, withKey, without } from "./value";

test.each([
  '{"id":9223372036854775807,"ids":[-9007199254740993,0.1]}',
  '{"version":1.0,"sizes":[-20.0,20,1.5e+300]}',
  '{"__proto__":{"id":9223372036854775807}}',
  '{"isLosslessNumber":true,"toJSON":1}',
  '{"name":"\\"1\\":","2024":[{"10":1.0,"9":{"b":1,"0":2}}],"2023":null,"__proto__":1}',
])("%s comes back as it was", (text) => expect(encode(decode(text))).toBe(text));

test("keys that look like integers keep their order through edits and the query cache", () => {
  const read = decodeAnswer('{"b":1,"20":2,"3":9223372036854775807}');
  const cached = replaceEqualDeep(decodeAnswer('{"b":0,"20":0}'), read);
  const edited = without(withKey(withKey(asObject(cached), "20", 5), "1", 6), ["b"]);
  expect(encode(edited)).toBe('{"20":5,"3":9223372036854775807,"1":6}');
});

test.each<[string, Json]>([
  ["100", 100],
  ["9223372036854775807", 9223372036854775807n],
  ['"100"', "100"],
  ["01234", "01234"],
  ["1.0", decode("1.0")],
  ["1.00", "1.00"],
  ["1.10", "1.10"],
  ["1234e56", "1234e56"],
  ["true", true],
  ["[1,2]", [1, 2]],
  ["{{trigger.id}}", "{{trigger.id}}"],
])("typing %s gives a value that is shown the same way", (text, value) => {
  expect(fromTyped(text)).toEqual(value);
  expect(toTyped(value)).toBe(text);
});

test("a user's whole float stays a float, and the API's own is a plain number", () => {
  const answer =
    '{"items":[{"timeout":30.0,"type":"for_each","items":[1.0],"with":{"timeout":2.0}}]}';
  expect(encode(decodeAnswer(answer))).toBe(answer.replace("30.0", "30"));
});

test("a preview of a huge value is short", () => {
  const huge = Array.from({ length: 100_000 }, () => ({ text: "x".repeat(1000) }));
  expect(preview(huge).length).toBeLessThan(120);
});
