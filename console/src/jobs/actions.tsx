import { Ban, FastForward, type LucideIcon, RotateCw, Trash2, Undo2 } from "lucide-react";
import { useNavigate } from "react-router";

import { api } from "@/api/client";
import type { Request, Schemas } from "@/api/types";
import { FormAction, PRIMARY } from "@/forms/FormAction";
import { objectOf } from "@/forms/schema";
import { JsonField } from "@/forms/code";
import { hasEnded, hasFailed } from "@/runs/executions";
import { useRights } from "@/shell/session";
import { Action, announce } from "@/ui/Action";
import { count } from "@/ui/words";

type Job = Schemas["JobSummary"];

interface Operation {
  action: Schemas["BulkRequest"]["action"];
  label: string;
  icon: LucideIcon;
  right: "run" | "write";
  applies: (job: Job) => boolean;
  confirm?: string;
}

const OPERATIONS: Operation[] = [
  {
    action: "delete",
    label: "Delete",
    icon: Trash2,
    right: "write",
    applies: (job) => !job.deletedAt,
  },
  {
    action: "restore",
    label: "Restore",
    icon: Undo2,
    right: "write",
    applies: (job) => !!job.deletedAt,
  },
  {
    action: "run-now",
    label: "Run now",
    icon: FastForward,
    right: "run",
    applies: (job) => job.status === "SCHEDULED",
  },
  {
    action: "cancel",
    label: "Cancel",
    icon: Ban,
    right: "run",
    applies: (job) => !hasEnded(job),
    confirm: "A job that waits never starts, and one that runs is killed.",
  },
  {
    action: "retry",
    label: "Retry",
    icon: RotateCw,
    right: "run",
    applies: (job) => hasFailed(job) && !job.childId,
  },
];

async function operate({ action, label }: Operation, jobs: Job[]): Promise<void> {
  const { items } = await api.post("/v1/jobs/bulk", {
    body: { action, ids: jobs.map(({ id }) => id) },
  });
  const refusals = items.flatMap(({ error }) => (error ? [error.message] : []));
  if (refusals.length)
    throw new Error(
      `${label} was refused for ${refusals.length} of ${count(jobs.length, "job")}: ${refusals[0]}`,
    );
  announce(`${label}: done for ${count(jobs.length, "job")}.`);
}

/** Each thing that can be done to some of these jobs. It is done to those alone. */
export function JobActions({
  jobs,
  except,
  onDone,
}: {
  jobs: Job[];
  except?: string;
  onDone?: () => void;
}) {
  const { may } = useRights();
  return OPERATIONS.map((operation) => {
    const { action, label, icon, right, applies, confirm } = operation;
    const fitting = jobs.filter((job) => applies(job) && may(right, "job-template", job.template));
    if (!fitting.length || action === except) return null;
    const text =
      jobs.length > 1
        ? `${label} ${count(fitting.length, "job")}`
        : action === "cancel"
          ? "Cancel the job"
          : label;
    return (
      <Action
        key={action}
        label={text}
        icon={icon}
        confirm={confirm}
        run={() => operate(operation, fitting).then(onDone)}
      />
    );
  });
}

/** For one job, whose input may be mended first. */
export function RetryJob({ job }: { job: Schemas["JobView"] }) {
  const navigate = useNavigate();
  if (!useRights().may("run", "job-template", job.template) || !hasFailed(job) || job.childId)
    return null;
  const description = job.inputHidden
    ? "The failed job's input is hidden, so give it again."
    : "Left empty, it is the failed job's.";
  return (
    <FormAction<Request<"post", "/v1/jobs/{id}/retry">["body"]>
      label="Retry"
      verb="Start the retry"
      icon={RotateCw}
      button={PRIMARY}
      about="A new attempt, with the template and its component as they are now."
      schema={objectOf({ input: { description } })}
      hints={{ input: { widget: JsonField, label: "Another input" } }}
      submit={async (body) =>
        navigate(
          `/jobs/${(await api.post("/v1/jobs/{id}/retry", { path: { id: job.id }, body })).id}`,
        )
      }
    />
  );
}
