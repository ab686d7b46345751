/** A run's record of each step, inside containers too, by the step's address on the canvas. */
import { skipToken, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";

import { api, hasStatus } from "@/api/client";
import { queries } from "@/api/queries";
import type { Schemas } from "@/api/types";
import type { Marks } from "@/canvas/elements";
import { addressIn, isContainer, START } from "@/graph/body";
import { getPayload, type Omitted } from "@/json/LargeValue";
import { asList, asObject, type Json, type JsonObject } from "@/json/value";
import { count, took } from "@/ui/words";

export type Run = Schemas["RunView"];
export type StepRecord = Schemas["StepView"];
/** By the address of a container, the item or pass that is looked at. */
export type Iterations = Record<string, number>;

export interface Recorded {
  run: Run;
  steps: Record<string, StepRecord | undefined>;
  iterations: Iterations;
}

/** The server sends no update for the steps inside a container, which may be thousands a second. */
const INSIDE_REFRESH_MS = 1000;

/** The number of a value's items in words, unless it is omitted and that number is not known. */
export function itemsIn(value: Json, omitted?: Omitted): string | undefined {
  if (!omitted) return count(asList(value).length, "item");
  const number = omitted.preview.startsWith("[") ? omitted.count : 1;
  return number === null ? undefined : count(number, "item");
}

/** A container whose results are omitted is given them if they lead to a failure or a warning. */
async function withResults(step: StepRecord): Promise<StepRecord> {
  const url = step.omitted?.detail?.url;
  if (!url || !isContainer(step.type) || !(step.error ?? asList(step.warnings).length)) return step;
  const detail = await queries.query({
    queryKey: ["payload", url, step.finishedAt],
    queryFn: () => getPayload(url, { whole: true }),
    staleTime: Infinity,
  });
  const others = Object.entries(step.omitted ?? {}).filter(([name]) => name !== "detail");
  return { ...step, detail, omitted: Object.fromEntries(others) };
}

/** The indexes of a container's items or passes that failed, and of those that have warnings. */
export function notableIn({ detail }: StepRecord): { failed: number[]; warned: number[] } {
  const results = asList(asObject(detail).results).map(asObject);
  const indexes = (some: JsonObject[]) => some.map(({ index }) => Number(index));
  return {
    failed: indexes(results.filter(({ status }) => status === "ERROR")),
    warned: indexes(results.filter(({ warningCount }) => warningCount)),
  };
}

/** Unless one is chosen, a container shows its first failure, warning or item, in that order. */
function telling(step: StepRecord): number {
  const { failed, warned } = notableIn(step);
  return failed[0] ?? warned[0] ?? 0;
}

async function fetchRecords(id: string, chosen: Iterations): Promise<Recorded> {
  const run = await api.get("/v1/runs/{id}", { path: { id } });
  const recorded: Recorded = { run, steps: {}, iterations: {} };

  async function take(shown: StepRecord, holder: string, under: string): Promise<void> {
    const step = await withResults(shown);
    const address = addressIn(holder, step.id);
    recorded.steps[address] = step;
    if (!isContainer(step.type) || ["PENDING", "SKIPPED"].includes(step.status)) return;
    const index = (recorded.iterations[address] = chosen[address] ?? telling(step));
    const path = `${addressIn(under, step.id)}/${index}`;
    try {
      const { items } = await api.get("/v1/runs/{id}/steps", { path: { id }, query: { path } });
      await Promise.all(items.map((each) => take(each, address, path)));
    } catch (error) {
      // That item has not begun, or there were none.
      if (!hasStatus(error, 404)) throw error;
    }
  }

  await Promise.all(run.steps.map((step) => take(step, "", "")));
  return recorded;
}

export function useRecords(id: string | undefined, chosen: Iterations = {}) {
  return useQuery({
    queryKey: ["/v1/runs/{id}", { path: { id } }, chosen],
    queryFn: id ? () => fetchRecords(id, chosen) : skipToken,
    placeholderData: (last) => (last?.run.id === id ? last : undefined),
    refetchInterval: ({ state }) =>
      !!state.data?.run.steps.some(
        ({ type, status }) => isContainer(type) && status === "PROCESSING",
      ) && INSIDE_REFRESH_MS,
  });
}

export function useRunMarks(recorded: Recorded | undefined): Marks {
  return useMemo(() => {
    if (!recorded) return {};
    const marks: Marks = {
      [START]: {
        status: "FINISHED",
        note: itemsIn(recorded.run.input, recorded.run.omitted?.input),
      },
    };
    for (const [address, step] of Object.entries(recorded.steps)) {
      if (!step) continue;
      const { status, branch, reused, warnings } = step;
      const note = reused ? "reused" : status === "SKIPPED" ? undefined : took(step);
      const warned = asList(warnings).length;
      marks[address] = {
        status,
        branch,
        note,
        warning: warned ? count(warned, "warning") : undefined,
      };
    }
    return marks;
  }, [recorded]);
}
