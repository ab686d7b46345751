/** What the engine's models say of each type of step and each mode of trigger. */
import { asObject, asText, type Json, type JsonObject } from "@/json/value";

import generated from "./catalogue.generated.json";

export type StepTypeName = keyof typeof generated.steps;
export type TriggerModeName = keyof typeof generated.triggers;

export interface StepType {
  label: string;
  family: string;
  about: string;
  /** A new step begins with these keys. */
  blank: JsonObject;
  /** It is compute, effect, map or repeat. */
  shape: string;
  /** Whether its fields read `item` even without `perItem`. */
  readsItem: boolean;
  required: string[];
  branching: {
    names: string[];
    /** Each member of this key's list has the name of a further branch. These come first. */
    listedIn: string | null;
    /** If any keys are named here, the step branches only when one of them is given. */
    onlyWith: string[];
    /** Whether a link that names no branch stands for the first alone. */
    isFirstUsual: boolean;
  };
}

export interface TriggerMode {
  label: string;
  hasAddress: boolean;
  hasFirings: boolean;
}

export const STEP_TYPES: Record<string, StepType> = generated.steps;
export const TRIGGER_MODES: Record<string, TriggerMode> = generated.triggers;

const STEPS_BY_NAME = new Map(Object.entries(STEP_TYPES));

/** A draft may name a type that does not exist. */
export function stepType(name: Json | undefined): StepType | undefined {
  return STEPS_BY_NAME.get(asText(name));
}

export function shapeOf(name: Json | undefined): string | undefined {
  return stepType(name)?.shape;
}

export function modeName(trigger: Json | undefined): string {
  return asText(asObject(trigger).mode) || "manual";
}

export function modeOf(trigger: Json | undefined): TriggerMode | undefined {
  return TRIGGER_MODES[modeName(trigger)];
}
