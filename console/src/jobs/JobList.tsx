import { Cog } from "lucide-react";

import type { Schemas } from "@/api/types";
import { byStatus, StatusCell } from "@/runs/executions";
import { useRights } from "@/shell/session";
import { DELETED, type Filter } from "@/ui/Filters";
import { List } from "@/ui/List";
import { Page } from "@/ui/Page";
import type { Cells } from "@/ui/Rows";
import { Time } from "@/ui/Time";
import { duration, inWords, shortId } from "@/ui/words";

import { JobActions } from "./actions";

type Job = Schemas["JobSummary"];

const FILTERS: Filter[] = [
  byStatus("SCHEDULED", "PENDING", "PROCESSING"),
  {
    name: "origin",
    label: "Origin",
    input: ["api", "schedule", "event", "run", "job", "retry", "manual-retry", "temporal"],
  },
  { name: "since", label: "Since", input: "time" },
  { name: "until", label: "Until", input: "time" },
  DELETED,
];

const WAITS_FOR = {
  scheduled: "Waits for its time",
  backoff: "Waits out its retry's backoff",
  concurrency: "Waits for a slot in its bucket",
  share: "Waits for its template's share of the workers",
  dispatch: "Waits for a worker",
};

export const waitOf = ({ waitReason }: Job) => waitReason && WAITS_FOR[waitReason];

export function processingOf({ processingTime: { seconds, basis } }: Job): string {
  return seconds === null
    ? "Not measured"
    : `${basis === "estimate" ? "About " : ""}${duration(seconds)}`;
}

export const JOB_COLUMNS: Cells<Job> = {
  Job: ({ id }) => <code>{shortId(id)}</code>,
  Template: ({ template }) => template,
  Status: (job) => <StatusCell {...job} why={waitOf(job)} />,
  Attempt: ({ attempt }) => attempt,
  Origin: ({ origin }) => inWords(origin),
  Accepted: ({ createdAt }) => <Time at={createdAt} />,
  Processing: (job) => job.startedAt && processingOf(job),
};

/** All jobs, or those of one template. */
export function JobList({ template }: { template?: string }) {
  const { may } = useRights();
  const mayAct = may("run", "job-template", template) || may("write", "job-template", template);
  return (
    <List
      route="/v1/jobs"
      request={template ? { query: { template } } : {}}
      filters={template ? FILTERS : [{ name: "template", label: "Template" }, ...FILTERS]}
      link={({ id }) => `/jobs/${id}`}
      columns={JOB_COLUMNS}
      bulk={
        mayAct
          ? {
              idOf: ({ id }) => id,
              actions: (jobs, clear) => <JobActions jobs={jobs} onDone={clear} />,
            }
          : undefined
      }
      empty={{
        icon: Cog,
        title: "No jobs yet",
        advice: "Open a job template and choose Start a job, or give it a schedule.",
      }}
    />
  );
}

export function Jobs() {
  return (
    <Page title="Jobs" about="Every attempt at running a component, newest first.">
      <JobList />
    </Page>
  );
}
