/** The ways out of a step. These rules are the engine's. */
import { asList, asObject, asText, type Json, type JsonObject } from "@/json/value";

import type { Link } from "./body";
import { stepType } from "./types";

export const OK = "ok";

const namesIn = (list: Json | undefined) => asList(list).map((each) => asText(asObject(each).name));

export function choicesOf(step: JsonObject): string[] {
  const rule = stepType(step.type)?.branching;
  if (!rule || (rule.onlyWith.length && !rule.onlyWith.some((key) => step[key]))) return [];
  return [...(rule.listedIn ? namesIn(step[rule.listedIn]) : []), ...rule.names];
}

export function branchesOf(step: JsonObject): string[] {
  const choices = choicesOf(step);
  return step.onError === "branch" ? [...(choices.length ? choices : [OK]), "error"] : choices;
}

/** A link that names no branch stands for every branch but an error, a refusal and a timeout. */
export function spelt(link: Link, source: JsonObject | undefined): Link[] {
  if (!source || link.branch !== undefined || !branchesOf(source).length) return [link];
  const choices = choicesOf(source);
  const hasOneUsual = stepType(source.type)?.branching.isFirstUsual;
  const usual = !choices.length ? [OK] : hasOneUsual ? choices.slice(0, 1) : choices;
  return usual.map((branch) => ({ source: link.source, branch }));
}
