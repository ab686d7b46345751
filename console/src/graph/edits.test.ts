import { expect, test } from "vitest";

import type { JsonObject } from "@/json/value";

import { locateAll, writeLink } from "./body";
import { addStep, connect, disconnect, mayFollow, moveLast, removeStep, updateStep } from "./edits";
import { arrange, place } from "./layout";

const set = (id: string, more: JsonObject = {}) => ({ id, type: "set", ...more });

function linksOf(document: JsonObject) {
  return Object.fromEntries(
    [...locateAll(document)].map(([address, { after }]) => [address, after.map(writeLink).join()]),
  );
}

test("a step that is added beside another leaves that one's parent as it was", () => {
  const added = addStep(
    { steps: [set("a"), set("b")] },
    { holder: "", after: { source: "a" } },
    set("c"),
  );
  expect(added.steps).toEqual([set("a"), set("c"), set("b", { after: ["a"] })]);
});

test("steps that are known by their position keep their ids when one is put before them", () => {
  const document: JsonObject = { steps: [{ type: "set" }, { type: "code" }] };
  const added = addStep(
    document,
    { holder: "", after: { source: "trigger" }, before: "1" },
    set("first"),
  );
  expect(linksOf(added)).toEqual({ first: "trigger", 1: "first", 2: "1" });
});

test("a decision that is inserted into a link hands on down its first branch", () => {
  const slot = { holder: "", after: { source: "a" }, before: "b" };
  const added = addStep({ steps: [set("a"), set("b")] }, slot, { id: "ok", type: "approval" });
  expect(linksOf(added)).toEqual({ a: "trigger", ok: "a", b: "ok.approved" });
});

test("removing a step joins its neighbours, and forgets the positions inside it", () => {
  const steps: JsonObject[] = [
    { id: "if", type: "condition" },
    { id: "each", type: "loop", after: "if.false", steps: [set("x")] },
    set("end"),
  ];
  const removed = removeStep({ steps, layout: { "each/x": [1, 2], end: [3, 4] } }, "each");
  expect(linksOf(removed)).toEqual({ if: "trigger", end: "if.false" });
  expect(removed.layout).toEqual({ end: [3, 4] });
});

test("cutting one branch of a link that names none leaves the other", () => {
  const cut = disconnect({ steps: [{ id: "if", type: "condition" }, set("b")] }, "b", {
    source: "if",
    branch: "true",
  });
  expect(linksOf(cut).b).toBe("if.false");
});

test("connecting replaces the start, adds to other parents, and may not make a cycle", () => {
  const once = connect(
    { steps: [set("a"), set("b", { after: [] }), set("c", { after: [] })] },
    "c",
    { source: "a" },
  );
  const twice = connect(once, "c", { source: "b" });
  expect(linksOf(twice).c).toBe("a,b");
  expect(mayFollow(locateAll(twice).get("a")?.body ?? [], "a", "c")).toBe(false);
});

test("a renamed case takes its links along", () => {
  const choose = (name: string) => ({ id: "s", type: "switch", cases: [{ name }] });
  expect(
    linksOf(updateStep({ steps: [choose("x"), set("b", { after: ["s.x"] })] }, "s", choose("y"))).b,
  ).toBe("s.y");
});

test("moving a step to the end of a body changes no link", () => {
  const document: JsonObject = {
    steps: [{ id: "each", type: "for_each", steps: [set("a"), set("b")] }],
  };
  const moved = moveLast(document, "each/a");
  expect([...locateAll(moved).keys()]).toEqual(["each", "each/b", "each/a"]);
  expect(linksOf(moved)).toEqual(linksOf(document));
});

test("the first branch is drawn on the left, and a container holds its body", () => {
  const each = { id: "each", type: "for_each", after: "if.false", steps: [set("a"), set("b")] };
  const boxes = Object.fromEntries(
    arrange({ steps: [{ id: "if", type: "condition" }, each, set("yes", { after: "if.true" })] }),
  );
  expect(boxes.yes?.x).toBeLessThan(boxes.each?.x ?? NaN);
  expect(boxes.each?.height).toBeGreaterThan((boxes["each/b"]?.y ?? NaN) + 56);
});

test("moving one step moves no other", () => {
  const document: JsonObject = { steps: [set("a"), set("b")] };
  const moved = arrange(place(document, new Map([["a", { x: 400, y: 8 }]])));
  expect(moved.get("a")).toMatchObject({ x: 400, y: 8 });
  expect(moved.get("b")).toEqual(arrange(document).get("b"));
});
