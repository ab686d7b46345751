/** Renaming a step, and everything that names it: links, variables, conditions and positions. */
import { asObject, isObject, type Json, type JsonObject, mapValues } from "@/json/value";

import {
  addressIn,
  ancestorsOf,
  changeAt,
  isContainer,
  locateAll,
  readBody,
  splitAddress,
  START,
} from "./body";
import { changeBody, moveLayout } from "./edits";
import { shapeOf } from "./types";

/** Keys of a step whose text is never searched for variables. */
const LITERAL = ["id", "after", "type", "description", "source", "steps"];
const HOLDS_CONDITIONS = ["where", "until", "cases"];
const MENTION = /^(\s*(loop\.)?steps)(?:\.([^\s.[\]{}()"'|]+)|\[\s*["']([^"']*)["']\s*\])/;

interface Renaming {
  from: string;
  to: string;
  /** Whether `steps.FROM` means that step here, and whether `loop.steps.FROM` does. */
  inSteps: boolean;
  inLoop: boolean;
}

/** Why a step cannot have that id. */
export function idMistake(document: JsonObject, address: string, id: string): string | undefined {
  if (!/^[\p{L}\p{N}_][\p{L}\p{N}_-]{0,63}$/u.test(id))
    return "Use up to 64 letters, digits, - and _.";
  if (id === START || id === "0") return "That is the trigger's name.";
  const [, own] = splitAddress(address);
  const isTaken = id !== own && [...locateAll(document).values()].some((each) => each.id === id);
  return isTaken ? "Another step has that name." : undefined;
}

export function renameStep(document: JsonObject, address: string, to: string): JsonObject {
  const [holder, from] = splitAddress(address);
  const mentioned = changeAt(document, holder, (step) => {
    const renaming = { from, to, inSteps: true, inLoop: shapeOf(step.type) === "repeat" };
    const renamed: JsonObject = {
      ...step,
      steps: readBody(step).map((each) => inStep(each.step, renaming)),
    };
    if (step.until) renamed.until = inValue(step.until, renaming, true);
    const trigger = asObject(step.trigger);
    if (trigger.response)
      renamed.trigger = { ...trigger, response: inValue(trigger.response, renaming, false) };
    return renamed;
  });
  const linked = changeBody(mentioned, holder, (body) =>
    body.map(({ id, after, step }) => ({
      id: id === from ? to : id,
      after: after.map((link) => (link.source === from ? { ...link, source: to } : link)),
      step,
    })),
  );
  return moveLayout(linked, address, addressIn(holder, to));
}

function inStep(step: JsonObject, renaming: Renaming): JsonObject {
  const body = isContainer(step.type) ? readBody(step) : [];
  // A step of the same name further in hides this one from whatever comes after it.
  const inside = (isHidden: boolean) => ({
    ...renaming,
    inSteps: renaming.inSteps && !isHidden,
    inLoop: renaming.inLoop && shapeOf(step.type) !== "repeat",
  });
  return mapValues(step, (value, key) => {
    if (key === "steps" && body.length)
      return body.map((each) =>
        inStep(each.step, inside(ancestorsOf(body, each.id).has(renaming.from))),
      );
    if (key === "until" && body.length)
      return inValue(value, inside(body.some(({ id }) => id === renaming.from)), true);
    return LITERAL.includes(key) ? value : inValue(value, renaming, HOLDS_CONDITIONS.includes(key));
  });
}

function inValue(value: Json, renaming: Renaming, isCondition: boolean): Json {
  if (typeof value === "string")
    return value.replace(/(?<=\{\{)(?!\{)(?:[^"{}]|"(?:[^"\\]|\\.)*")*(?=\}\})/g, (path) =>
      inPath(path, renaming),
    );
  if (Array.isArray(value)) return value.map((each) => inValue(each, renaming, isCondition));
  if (!isObject(value)) return value;
  return mapValues(value, (each, key) =>
    isCondition && key === "field" && typeof each === "string"
      ? inPath(each, renaming)
      : inValue(each, renaming, isCondition && key !== "value"),
  );
}

function inPath(path: string, { from, to, inSteps, inLoop }: Renaming): string {
  return path.replace(
    MENTION,
    (whole, root: string, loop?: string, bare?: string, quoted?: string) =>
      (bare ?? quoted) === from && (loop ? inLoop : inSteps) ? `${root}.${to}` : whole,
  );
}
