import { Progress, Stack } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";

import { gettingAll, useGet } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { pageOf } from "@/definitions/kinds";
import { PayloadView } from "@/json/LargeValue";
import { asObject, asText } from "@/json/value";
import { factsOf, Failure, hasEnded } from "@/runs/executions";
import { usePathPart } from "@/ui/address";
import { TemporalLink, To } from "@/ui/links";
import { Card, Columns, Facts, Page } from "@/ui/Page";
import { Rows } from "@/ui/Rows";
import { Loaded, Notice } from "@/ui/states";
import { Status, Tag } from "@/ui/Status";
import { exactTime } from "@/ui/Time";
import { shortId } from "@/ui/words";

import { JobActions, RetryJob } from "./actions";
import { JOB_COLUMNS, processingOf, waitOf } from "./JobList";
import { Logs } from "./Logs";

type Job = Schemas["JobView"];

const HIDDEN = "The template hides it.";

export function JobPage() {
  const query = useGet("/v1/jobs/{id}", { path: { id: usePathPart("id") } });
  return <Loaded query={query}>{(job) => <Details key={job.id} job={job} />}</Loaded>;
}

function Details({ job }: { job: Job }) {
  const { percent, message } = asObject(job.progress);
  return (
    <Page
      title={`${job.template} ${shortId(job.id)}`}
      parent={{ label: "Jobs", to: "/jobs" }}
      badges={
        <>
          <Status of={job.status} />
          {job.stopRequested && !hasEnded(job) && <Tag tone="amber">Stopping</Tag>}
          {job.deletedAt && <Tag>Deleted</Tag>}
        </>
      }
      actions={
        <>
          <TemporalLink workflowId={job.workflowId} />
          <JobActions jobs={[job]} except="retry" />
          <RetryJob job={job} />
        </>
      }
    >
      <Failure error={job.error} />
      {job.waitReason && (
        <Notice tone="blue" title={waitOf(job) ?? undefined}>
          {job.waitReason === "concurrency"
            ? `The bucket is ${asText(job.concurrencyKey)}.`
            : `It is due on ${exactTime(job.scheduledFor)}.`}
        </Notice>
      )}
      <Columns>
        <Card title="Details">
          <Facts
            of={{
              Template: <To page={pageOf("job-templates", job.template)}>{job.template}</To>,
              ...factsOf(job),
              "Start by": job.startBy && exactTime(job.startBy),
              "Processing time": processingOf(job),
              "Component version": job.componentVersion,
              Attempt: job.attempt,
              Bucket: asText(job.concurrencyKey),
              Progress: job.progress && (
                <>
                  {typeof percent === "number" && (
                    <Progress w={200} my={6} aria-label="Progress" value={percent} />
                  )}
                  {asText(message)}
                </>
              ),
            }}
          />
        </Card>
        <Stack>
          <Card title="Input">
            <PayloadView
              value={job.input}
              omitted={job.omitted?.input}
              empty={job.inputHidden ? HIDDEN : "It was given none."}
            />
          </Card>
          <Card title="Result">
            <PayloadView
              value={job.result}
              omitted={job.omitted?.result}
              empty={job.resultHidden ? HIDDEN : hasEnded(job) ? "It gave none." : "None yet."}
            />
          </Card>
        </Stack>
      </Columns>
      <Logs id={job.id} />
      {(job.parentId ?? job.childId) && <Lineage job={job} />}
    </Page>
  );
}

function Lineage({ job }: { job: Job }) {
  const query = useQuery(gettingAll("/v1/jobs", { query: { rootId: job.rootId } }));
  const columns = {
    ...JOB_COLUMNS,
    Attempt: ({ id, attempt }: Schemas["JobSummary"]) =>
      `${attempt}${id === job.id ? " (this one)" : ""}`,
  };
  return (
    <Card title="Attempts" isFlush>
      <Loaded query={query}>
        {(jobs) => (
          <Rows rows={jobs.toReversed()} columns={columns} link={({ id }) => `/jobs/${id}`} />
        )}
      </Loaded>
    </Card>
  );
}
