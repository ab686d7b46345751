import { Group, Stack, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";

import { JsonView, LongText } from "@/json/JsonView";
import { LargeValue, type Omitted } from "@/json/LargeValue";
import { asList, asObject, asText, type Json, without } from "@/json/value";
import { Id } from "@/ui/links";
import { Facts } from "@/ui/Page";
import { Notice } from "@/ui/states";
import { Status, Tag } from "@/ui/Status";
import { exactTime } from "@/ui/Time";
import { bytes, count, took } from "@/ui/words";

import { Failure } from "./executions";
import { itemsIn, type StepRecord } from "./records";
import { Transcript } from "./Transcript";

const SHOWN_APART = [
  "stdout",
  "stderr",
  "files",
  "transcript",
  "toolCalls",
  "runId",
  "jobId",
  "waitsFor",
];

/** Everything that a run recorded of one step. */
export function StepRecordView({ record }: { record: StepRecord }) {
  const { status, error, skipReason, branch, reused, startedAt, input, output, omitted } = record;
  const detail = asObject(record.detail);
  const rest = without(detail, SHOWN_APART);
  const warnings = asList(record.warnings).map(asText);
  return (
    <Stack>
      <Failure error={error} />
      {skipReason && (
        <Notice tone="grey" title="Why it was skipped">
          {skipReason}
        </Notice>
      )}
      {status === "WAITING" && detail.waitsFor && (
        <Notice tone="grey" title="Why it waits">
          It waits for {asText(detail.waitsFor)}
          {detail.waitsUntil && `, and looks again at ${exactTime(asText(detail.waitsUntil))}`}.
        </Notice>
      )}
      {warnings.length > 0 && (
        <Notice tone="amber" title={count(warnings.length, "warning")}>
          {warnings.join("\n")}
        </Notice>
      )}
      <Facts
        of={{
          Status: (
            <>
              <Status of={status} />
              {reused && <Tag tone="violet">Reused</Tag>}
            </>
          ),
          Branch: branch,
          Started: startedAt && exactTime(startedAt),
          Took: took(record),
          Run: detail.runId && <Id page="runs" id={asText(detail.runId)} />,
          Job: detail.jobId && <Id page="jobs" id={asText(detail.jobId)} />,
        }}
      />
      <Items title="Output" items={output} omitted={omitted?.output} />
      <Items title="Input" items={input} omitted={omitted?.input} />
      {detail.transcript && (
        <Part title="Transcript">
          <Transcript entries={asList(detail.transcript).map(asObject)} />
        </Part>
      )}
      <Printed title="Printed" text={detail.stdout} />
      <Printed title="Printed to stderr" text={detail.stderr} />
      {detail.files && (
        <Part title="Files">
          {asList(detail.files)
            .map(asObject)
            .map((file, index) => (
              <Text key={index}>
                <b>{asText(file.name)}</b> ({bytes(Number(file.size))}, {asText(file.mime)}):{" "}
                {asText(file.as)}
              </Text>
            ))}
        </Part>
      )}
      {(Object.keys(rest).length > 0 || omitted?.detail) && (
        <Part title="Detail">
          {Object.keys(rest).length > 0 && <JsonView value={rest} />}
          {omitted?.detail && <LargeValue of={omitted.detail} />}
        </Part>
      )}
    </Stack>
  );
}

export function Part({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: string;
  children: ReactNode;
}) {
  return (
    <Stack component="section" gap={6} aria-label={title}>
      <Group gap={8}>
        <Title order={3}>{title}</Title>
        <Text size="xs" c="dimmed">
          {aside}
        </Text>
      </Group>
      {children}
    </Stack>
  );
}

export function Items(props: { title: string; items: Json; omitted?: Omitted }) {
  const { title, items, omitted } = props;
  if (omitted)
    return (
      <Part title={title} aside={itemsIn(items, omitted)}>
        <LargeValue of={omitted} />
      </Part>
    );
  if (items === null) return null;
  const list = asList(items);
  return (
    <Part title={title} aside={count(list.length, "item")}>
      {list.length > 0 && <JsonView value={list.length === 1 ? (list[0] ?? list) : list} />}
    </Part>
  );
}

function Printed({ title, text }: { title: string; text: Json | undefined }) {
  if (!text) return null;
  return (
    <Part title={title}>
      <pre>
        <LongText text={asText(text)} />
      </pre>
    </Part>
  );
}
