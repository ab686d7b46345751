/** How each type of step and trigger looks, and how it sums itself up. */
import {
  Bot,
  Box,
  Braces,
  CalendarClock,
  Code,
  Cog,
  Database,
  Filter,
  FolderOpen,
  GitFork,
  Hourglass,
  ListTree,
  type LucideIcon,
  MousePointerClick,
  RadioTower,
  Repeat,
  Signpost,
  Split,
  UserCheck,
  Webhook,
  Workflow,
  Wrench,
} from "lucide-react";

import { conditionInWords } from "@/forms/operators";
import { asList, asObject, asText, type Json, type JsonObject } from "@/json/value";
import type { Tone } from "@/ui/Status";
import { count, duration } from "@/ui/words";

import { iconOfTool } from "./toolIcons";
import { modeName, modeOf, stepType, type StepTypeName, type TriggerModeName } from "./types";

export const FAMILIES: Record<string, Tone> = {
  Logic: "amber",
  Data: "green",
  Tools: "blue",
  AI: "violet",
  "Waiting and calling": "grey",
};

const words = (...parts: (Json | undefined)[]) => parts.map(asText).filter(Boolean).join(" ");

const STEP_ICONS: Record<StepTypeName, LucideIcon> = {
  condition: Split,
  switch: GitFork,
  filter: Filter,
  for_each: ListTree,
  loop: Repeat,
  set: Braces,
  code: Code,
  database: Database,
  project: FolderOpen,
  tool: Wrench,
  agent: Bot,
  router: Signpost,
  wait: Hourglass,
  approval: UserCheck,
  automation: Workflow,
  job: Cog,
};

const TRIGGER_ICONS: Record<TriggerModeName, LucideIcon> = {
  manual: MousePointerClick,
  schedule: CalendarClock,
  webhook: Webhook,
  app: RadioTower,
};

/** A type that is not listed here is summed up by the values of its required keys. */
const SUMMARIES: Partial<Record<StepTypeName, (step: JsonObject) => string>> = {
  condition: (step) => conditionInWords(step.where),
  switch: ({ cases }) => count(asList(cases).length, "case"),
  filter: (step) => conditionInWords(step.where),
  for_each: (step) => words("For each", step.as ?? "item", step.items && "of", step.items),
  loop: ({ until }) => (until ? `Until ${conditionInWords(until)}` : ""),
  set: ({ values }) => Object.keys(asObject(values)).join(", "),
  code: () => "Python",
  database: (step) => words(step.operation, step.database),
  project: (step) => words(step.operation, step.project, step.path),
  tool: (step) =>
    step.tool === "http"
      ? words(asObject(step.with).method ?? "GET", asObject(step.with).url)
      : asText(step.tool),
  agent: ({ agent }) => words("Agent", agent),
  router: ({ agent }) => words("Routed by", agent ?? "an agent"),
  wait: ({ seconds, until, event }) =>
    words(
      until ? "Wait until" : "Wait for",
      typeof seconds === "number" ? duration(seconds) : seconds,
      until,
      asObject(event).type,
    ),
  approval: ({ approvers }) =>
    words("Ask", asList(approvers).map(asText).join(", ") || "for approval"),
  automation: ({ automation }) => words("Run", automation ?? "an automation"),
  job: ({ template }) => words("Start", template ?? "a job"),
};

export interface Look {
  label: string;
  icon: LucideIcon;
  tone: Tone;
  summary: string;
}

export function lookOfStep(step: JsonObject): Look {
  const type = stepType(step.type);
  if (!type) return { label: "Step", icon: Box, tone: "grey", summary: asText(step.type) };
  const { label, family, required } = type;
  const name = step.type as StepTypeName;
  const summary = SUMMARIES[name]?.(step) ?? words(...required.map((key) => step[key]));
  return {
    label,
    icon: step.tool ? iconOfTool(asText(step.tool)) : STEP_ICONS[name],
    tone: FAMILIES[family] ?? "grey",
    summary: asText(step.description) || summary || label,
  };
}

export function lookOfTrigger(value: Json | undefined): Look {
  const { cron, provider, events } = asObject(value);
  const mode = modeOf(value);
  const label = mode?.label ?? "Trigger";
  const icon = mode ? TRIGGER_ICONS[modeName(value) as TriggerModeName] : Box;
  return { label, icon, tone: "violet", summary: words(provider ?? label, cron, events) };
}
