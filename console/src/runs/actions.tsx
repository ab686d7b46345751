import { Ban, RotateCw } from "lucide-react";
import { useNavigate } from "react-router";

import { api } from "@/api/client";
import type { Request } from "@/api/types";
import { FormAction, PRIMARY } from "@/forms/FormAction";
import { objectOf } from "@/forms/schema";
import { shapeOf } from "@/graph/types";
import { useRights } from "@/shell/session";
import { Action } from "@/ui/Action";

import { hasEnded, hasFailed } from "./executions";
import type { Run, StepRecord } from "./records";

function useMayRun({ automation, agent }: Run): boolean {
  const { may } = useRights();
  return automation ? may("run", "automation", automation) : may("run", "agent", agent ?? "");
}

export function CancelRun({ run }: { run: Run }) {
  if (!useMayRun(run) || hasEnded(run)) return null;
  return (
    <Action
      label="Cancel the run"
      icon={Ban}
      confirm="Steps in flight are broken off, and the rest are skipped."
      run={() => api.post("/v1/runs/{id}/cancel", { path: { id: run.id } })}
    />
  );
}

const WHICH = {
  enum: ["current", "original"],
  description: "Current is what a new run would take: the saved draft, or the active version.",
};
const KEEP = { type: "boolean", description: "Only the items that did not finish run again." };

/** From one top-level step or, with none, from those that failed. */
export function RetryRun({ run, from }: { run: Run; from?: StepRecord }) {
  const navigate = useNavigate();
  if (!useMayRun(run) || !hasEnded(run)) return null;
  const isWhole = !from && !hasFailed(run) && run.status !== "CANCELLED";
  const steps = from ? [from] : run.steps.filter(hasFailed);
  return (
    <FormAction<Request<"post", "/v1/runs/{id}/retry">["body"]>
      label={from ? "Retry from here" : isWhole ? "Run again" : "Retry"}
      verb="Start the retry"
      icon={RotateCw}
      button={hasFailed(from ?? run) ? PRIMARY : undefined}
      about={
        isWhole
          ? "A new run with the same input, in which every step runs again."
          : `A new run with the same input. ${from ? `"${from.id}"` : "What did not finish"} runs again, with all that follows. Every other step's result is reused.`
      }
      schema={objectOf(
        {
          definition: WHICH,
          ...(steps.some(({ type }) => shapeOf(type) === "map") && { keepItems: KEEP }),
        },
        ["definition"],
      )}
      hints={{ keepItems: { label: "Keep finished items" } }}
      initial={{ definition: "current" }}
      submit={async (options) => {
        const body = { ...options, fromStep: isWhole ? "trigger" : from?.id };
        const retry = await api.post("/v1/runs/{id}/retry", { path: { id: run.id }, body });
        await navigate(`/runs/${retry.id}`);
      }}
    />
  );
}
