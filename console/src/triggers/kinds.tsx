import { Text } from "@mantine/core";

import type { KindPages } from "@/definitions/DefinitionPage";
import { pageOf } from "@/definitions/kinds";
import type { Draft } from "@/definitions/useDraft";
import { conditionInWords } from "@/forms/operators";
import { asObject, asText, type JsonObject } from "@/json/value";
import { To } from "@/ui/links";
import { Card, Facts } from "@/ui/Page";
import { Status } from "@/ui/Status";
import { exactTime } from "@/ui/Time";
import { inWords } from "@/ui/words";

import { useCron } from "./CronField";
import { Firings, TimerActions } from "./timers";
import { EffectiveInput, TestMessage } from "./trying";

const TARGETS = {
  jobTemplate: "job-templates",
  automation: "automations",
  agent: "agents",
} as const;

function Target({ target }: JsonObject) {
  const given = asObject(target);
  const [key, plural] = Object.entries(TARGETS).find(([each]) => given[each]) ?? [];
  if (!key || !plural) return inWords(Object.keys(asObject(given.operation))[0] ?? "");
  return <To page={pageOf(plural, asText(given[key]))}>{asText(given[key])}</To>;
}

function CronInWords({ cron, timezone }: JsonObject) {
  const { data } = useCron(asText(cron), asText(timezone));
  return (
    <>
      {data?.words ?? asText(cron)}{" "}
      <Text span c="dimmed">
        {asText(timezone) || "UTC"}
      </Text>
    </>
  );
}

function ScheduleAside({ draft }: { draft: Draft }) {
  const timer = draft.stored?.schedule;
  return (
    <>
      {timer && (
        <Card title="State">
          <Facts
            of={{
              Status: <Status of={timer.paused ? "PAUSED" : "ACTIVE"} />,
              "Next time": timer.nextTime && exactTime(timer.nextTime),
            }}
          />
        </Card>
      )}
      <EffectiveInput document={draft.document} />
    </>
  );
}

export const schedules: KindPages = {
  plural: "schedules",
  columns: {
    When: ({ cron = null, timezone = null }) => <CronInWords cron={cron} timezone={timezone} />,
    Starts: Target,
  },
  first: ["cron", "timezone"],
  Aside: ScheduleAside,
  Actions: TimerActions,
  tabs: { Firings },
};

export const events: KindPages = {
  plural: "events",
  first: ["type", "filter"],
  columns: {
    Type: ({ type }) => <code>{asText(type)}</code>,
    Filter: ({ filter }) => conditionInWords(filter),
    Starts: Target,
  },
  Aside: ({ draft }) => (
    <>
      <TestMessage document={draft.document} />
      <EffectiveInput document={draft.document} />
    </>
  ),
};
