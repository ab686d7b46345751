import { expect, test } from "vitest";

import type { JsonObject } from "@/json/value";

import { idMistake, renameStep } from "./renaming";

function automation(id: string): JsonObject {
  const where = {
    and: [{ field: `steps.${id}.output.n`, op: "eq", value: `{{steps.${id}.status}}` }],
  };
  return {
    trigger: {
      mode: "webhook",
      response: { n: `{{ steps.${id}.output | default("}}") }}` },
      demoData: "{{steps.old.output}}",
    },
    steps: [
      { id, type: "condition" },
      { id: "older", type: "filter", after: [`${id}.true`], where },
      {
        id: "text",
        type: "set",
        values: {
          field: "steps.old.output",
          other: "{{steps.older.output}}",
          own: `a {{steps.${id}.branch}} b`,
        },
      },
      { id: "code", type: "code", source: "# {{steps.old.output}}" },
      {
        id: "each",
        type: "loop",
        steps: [{ id: "in", type: "set", values: { n: `{{steps.${id}.output}}` } }],
      },
    ],
    layout: { [id]: [0, 0], older: [0, 100] },
  };
}

test("everything that names a step follows it, and text that only looks like it stays", () => {
  expect(renameStep(automation("old"), "old", "new")).toEqual(automation("new"));
});

test("inside a loop, its condition and the previous pass follow too", () => {
  const loop = (id: string) => ({
    steps: [
      {
        id: "pages",
        type: "loop",
        until: { field: `steps.${id}.output`, op: "empty" },
        steps: [{ id, type: "set", values: { from: `{{loop.steps.${id}.output.next}}` } }],
      },
    ],
  });
  expect(renameStep(loop("old"), "pages/old", "new")).toEqual(loop("new"));
});

test("a step of the same name further in keeps what refers to it", () => {
  const reads = (id: string) => ({ type: "set", values: { n: `{{steps.${id}.output}}` } });
  const nested = (outer: string): JsonObject => ({
    steps: [
      { id: outer, type: "set" },
      {
        id: "each",
        type: "for_each",
        steps: [
          { id: "a", ...reads(outer) },
          { id: "b", ...reads("a") },
        ],
      },
    ],
  });
  expect(renameStep(nested("a"), "a", "z")).toEqual(nested("z"));
});

test.each(["", "a.b", "a/b", "trigger", "older", "in"])("a step cannot be named %j", (id) => {
  expect(idMistake(automation("old"), "old", id)).toBeDefined();
});
