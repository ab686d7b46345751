/** How each type of step and trigger looks, what it begins as, and how it sums itself up. */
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

export const FAMILIES = {
  Logic: "amber",
  Data: "green",
  Tools: "blue",
  AI: "violet",
  "Waiting and calling": "grey",
} satisfies Record<string, Tone>;

export interface StepType {
  label: string;
  family: keyof typeof FAMILIES;
  icon: LucideIcon;
  about: string;
  blank: JsonObject;
  summary: (step: JsonObject) => string;
}

const words = (...parts: (Json | undefined)[]) => parts.map(asText).filter(Boolean).join(" ");
const where = { field: "", op: "eq", value: "" };

export const STEP_TYPES: Record<string, StepType> = {
  condition: {
    label: "Condition",
    family: "Logic",
    icon: Split,
    about: "Go one way if something holds, and another if not",
    blank: { where },
    summary: (step) => conditionInWords(step.where),
  },
  switch: {
    label: "Switch",
    family: "Logic",
    icon: GitFork,
    about: "Take the first of several cases that holds",
    blank: { cases: [{ name: "first", where }] },
    summary: ({ cases }) => count(asList(cases).length, "case"),
  },
  filter: {
    label: "Filter",
    family: "Logic",
    icon: Filter,
    about: "Keep the items that pass a test",
    blank: { where },
    summary: (step) => conditionInWords(step.where),
  },
  for_each: {
    label: "For each",
    family: "Logic",
    icon: ListTree,
    about: "Run some steps for every item",
    blank: { steps: [] },
    summary: (step) => words("For each", step.as ?? "item", step.items && "of", step.items),
  },
  loop: {
    label: "Loop",
    family: "Logic",
    icon: Repeat,
    about: "Repeat some steps until something holds",
    blank: { steps: [] },
    summary: ({ until }) => (until ? `Until ${conditionInWords(until)}` : ""),
  },
  set: {
    label: "Set",
    family: "Data",
    icon: Braces,
    about: "Make an item out of values and variables",
    blank: { values: {} },
    summary: ({ values }) => Object.keys(asObject(values)).join(", "),
  },
  code: {
    label: "Code",
    family: "Data",
    icon: Code,
    about: "Run Python",
    blank: { source: "def main(api):\n    return api.items\n" },
    summary: () => "Python",
  },
  database: {
    label: "Database",
    family: "Data",
    icon: Database,
    about: "Read, insert, update or delete rows",
    blank: { operation: "read" },
    summary: (step) => words(step.operation, step.database),
  },
  project: {
    label: "Project files",
    family: "Data",
    icon: FolderOpen,
    about: "Get or save files",
    blank: { operation: "get" },
    summary: (step) => words(step.operation, step.project, step.path),
  },
  tool: {
    label: "Tool",
    family: "Tools",
    icon: Wrench,
    about: "Any tool by its name, a toolset's included",
    blank: {},
    summary: (step) =>
      step.tool === "http"
        ? words(asObject(step.with).method ?? "GET", asObject(step.with).url)
        : asText(step.tool),
  },
  agent: {
    label: "Agent",
    family: "AI",
    icon: Bot,
    about: "Have an agent work on a prompt, with its tools",
    blank: {},
    summary: ({ agent }) => words("Agent", agent),
  },
  router: {
    label: "Router",
    family: "AI",
    icon: Signpost,
    about: "Have an agent choose a route",
    blank: { routes: [{ name: "first" }, { name: "second" }] },
    summary: ({ agent }) => words("Routed by", agent ?? "an agent"),
  },
  wait: {
    label: "Wait",
    family: "Waiting and calling",
    icon: Hourglass,
    about: "For a while, until a time, or for an event",
    blank: { seconds: 60 },
    summary: ({ seconds, until, event }) =>
      words(
        until ? "Wait until" : "Wait for",
        typeof seconds === "number" ? duration(seconds) : seconds,
        until,
        asObject(event).type,
      ),
  },
  approval: {
    label: "Approval",
    family: "Waiting and calling",
    icon: UserCheck,
    about: "Ask people to approve or reject",
    blank: { approvers: [] },
    summary: ({ approvers }) =>
      words("Ask", asList(approvers).map(asText).join(", ") || "for approval"),
  },
  automation: {
    label: "Automation",
    family: "Waiting and calling",
    icon: Workflow,
    about: "Run another automation and take its result",
    blank: {},
    summary: ({ automation }) => words("Run", automation ?? "an automation"),
  },
  job: {
    label: "Job",
    family: "Waiting and calling",
    icon: Cog,
    about: "Start a job and take its result",
    blank: {},
    summary: ({ template }) => words("Start", template ?? "a job"),
  },
};

export const TRIGGERS: Record<string, { label: string; icon: LucideIcon }> = {
  manual: { label: "By hand", icon: MousePointerClick },
  schedule: { label: "Schedule", icon: CalendarClock },
  webhook: { label: "Webhook", icon: Webhook },
  app: { label: "App", icon: RadioTower },
};

export interface Look {
  label: string;
  icon: LucideIcon;
  tone: Tone;
  summary: string;
}

export function lookOfStep(step: JsonObject): Look {
  const type = STEP_TYPES[asText(step.type)];
  if (!type) return { label: "Step", icon: Box, tone: "grey", summary: asText(step.type) };
  const { label, icon, family, summary } = type;
  return {
    label,
    icon: step.tool ? iconOfTool(asText(step.tool)) : icon,
    tone: FAMILIES[family],
    summary: asText(step.description) || summary(step) || label,
  };
}

export function lookOfTrigger(value: Json | undefined): Look {
  const { mode = "manual", cron, provider, events } = asObject(value);
  const { label, icon } = TRIGGERS[asText(mode)] ?? { label: "Trigger", icon: Box };
  return { label, icon, tone: "violet", summary: words(provider ?? label, cron, events) };
}
