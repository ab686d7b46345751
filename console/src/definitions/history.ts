import type { JsonObject } from "@/json/value";

const MOST_KEPT = 200;
/** Typing with no longer a pause than this is undone as one. */
const PAUSE_MS = 700;

export interface History {
  past: JsonObject[];
  present: JsonObject;
  future: JsonObject[];
  /** Where and when the last change was typed. */
  typed?: { place: string; at: number };
}

export function starting(present: JsonObject): History {
  return { past: [], present, future: [] };
}

export function changed(history: History, present: JsonObject, typed?: History["typed"]): History {
  if (present === history.present) return history;
  const last = history.typed;
  const goesOn = typed && last?.place === typed.place && typed.at - last.at < PAUSE_MS;
  const past = goesOn ? history.past : [...history.past, history.present].slice(-MOST_KEPT);
  return { past, present, future: [], typed };
}

export function undone(history: History): History {
  const present = history.past.at(-1);
  return present
    ? { past: history.past.slice(0, -1), present, future: [history.present, ...history.future] }
    : history;
}

export function redone(history: History): History {
  const [present, ...future] = history.future;
  return present ? { past: [...history.past, history.present], present, future } : history;
}
