import { expect, test } from "vitest";

import { merge } from "./merge";

const flow = (a: number, b: number, ...more: string[]) => ({
  steps: [{ id: "a", n: a }, { id: "b", n: b }, ...more.map((id) => ({ id }))],
});

test("changes to different steps and keys are both kept", () => {
  expect(merge(flow(0, 0), flow(1, 0, "c"), { ...flow(0, 2), owner: "x" })).toEqual({
    ...flow(1, 2, "c"),
    owner: "x",
  });
});

test("a key that one side removed stays removed", () => {
  expect(merge({ a: 1, b: 1 }, { b: 1 }, { a: 1, b: 2 })).toEqual({ b: 2 });
});

test.each([
  ["the same value", flow(1, 0), flow(2, 0)],
  ["the order of the steps", flow(0, 0, "c"), flow(0, 0, "d")],
  ["a step that the other removed", flow(0, 1), { steps: [{ id: "a", n: 0 }] }],
])("nothing is combined if both changed %s", (_, mine, theirs) => {
  expect(merge(flow(0, 0), mine, theirs)).toBeUndefined();
});
