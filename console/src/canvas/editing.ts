import { createContext } from "react";

import type { Slot } from "@/graph/edits";
import type { JsonObject } from "@/json/value";

/** How the canvas changes the definition. Without it, the canvas only shows one. */
export interface Editing {
  edit: (change: (document: JsonObject) => JsonObject) => void;
  /** Asks what to put there. */
  add: (slot: Slot) => void;
}

export const EditingContext = createContext<Editing | undefined>(undefined);
