import { expect, test } from "vitest";

import { decodeAnswer } from "./answers";
import { preview } from "./preview";
import { fromTyped, toTyped } from "./typed";
import { decode, encode, type Json } from "./value";

test.each([
  '{"id":9223372036854775807,"ids":[-9007199254740993,0.1]}',
  '{"version":1.0,"sizes":[-20.0,20,1.5e+300]}',
  '{"__proto__":{"id":9223372036854775807}}',
  '{"isLosslessNumber":true,"toJSON":1}',
])("%s comes back as it was", (text) => expect(encode(decode(text))).toBe(text));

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
