import { Progress, Text } from "@mantine/core";

import { asText } from "@/json/value";
import { Card } from "@/ui/Page";
import { Rows, type RowsProps } from "@/ui/Rows";
import { Tag } from "@/ui/Status";
import { Time } from "@/ui/Time";

import type { Summary } from "./activity";

const PAGES = {
  run: "/runs",
  job: "/jobs",
  delivery: "/webhooks",
  schedule: "/schedules",
  automation: "/automations",
};
const KINDS = {
  run: "Run",
  job: "Job",
  delivery: "Webhook",
  schedule: "Schedule",
  automation: "Automation",
};
const REASONS = {
  approval: "An approval",
  event: "An event",
  run: "Another run",
  job: "A job",
  time: "A time",
  held: "A limit",
  concurrency: "A slot in its bucket",
  share: "Its share of the workers",
};

function Short<T>({ title, none, ...table }: RowsProps<T> & { title: string; none: string }) {
  return (
    <Card title={title} isFlush>
      {table.rows.length ? (
        <Rows {...table} />
      ) : (
        <Text c="dimmed" px="md" pb="md">
          {none}
        </Text>
      )}
    </Card>
  );
}

export function Failing({ rows }: { rows: Summary["failing"] }) {
  return (
    <Short
      title="Failing"
      none="Nothing has failed in this period."
      rows={rows}
      link={({ type, lastId }) => `${PAGES[type]}/${lastId}`}
      columns={{
        Name: ({ name }) => name,
        Failures: ({ failures }) => <Tag tone="red">{failures.toLocaleString()}</Tag>,
        "Last error": ({ error }) => (
          <Text className="wraps" size="xs" c="dimmed" lineClamp={2}>
            {error?.message}
          </Text>
        ),
        When: ({ lastAt }) => <Time at={lastAt} />,
      }}
    />
  );
}

export function Waiting({ rows }: { rows: Summary["waiting"] }) {
  return (
    <Short
      title="Waiting"
      none="Nothing waits for an approval, an event or a slot."
      rows={rows}
      link={({ type, id }) => `${PAGES[type]}/${id}`}
      columns={{
        Name: ({ name }) => name,
        Kind: ({ type }) => KINDS[type],
        For: ({ reason, waitsFor }) =>
          waitsFor?.replace(/^./, (first) => first.toUpperCase()) ?? REASONS[reason],
        Since: ({ since }) => <Time at={since} />,
      }}
    />
  );
}

export function Due({ rows }: { rows: Summary["due"] }) {
  return (
    <Short
      title="Due next"
      none="Nothing is due. Add a schedule to run something regularly."
      rows={rows}
      link={({ type, id, name }) => `${PAGES[type]}/${type === "job" ? id : name}`}
      columns={{
        Name: ({ name }) => name,
        Kind: ({ type }) => KINDS[type],
        When: ({ at }) => <Time at={at} />,
      }}
    />
  );
}

export function Buckets({ rows }: { rows: Summary["buckets"] }) {
  return (
    <Short
      title="Buckets"
      none="No bucket is in use. A template's or an automation's concurrency sets one."
      rows={rows}
      columns={{
        Key: ({ key }) => asText(key) || "Hidden",
        Occupancy: ({ holding, limit }) => (
          <Progress
            miw={120}
            aria-label="Occupancy"
            value={(100 * holding) / limit}
            color={holding < limit ? undefined : "orange.6"}
          />
        ),
        Slots: ({ holding, limit }) => `${holding} of ${limit}`,
        Queued: ({ waiting }) => waiting.toLocaleString(),
      }}
    />
  );
}
