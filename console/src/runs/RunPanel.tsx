import { Button, Group, NumberInput, Stack, Text, Title } from "@mantine/core";
import { Activity } from "lucide-react";

import { SidePanel } from "@/canvas/Workbench";
import { locateAll } from "@/graph/body";
import { lookOfStep } from "@/graph/catalogue";
import { shapeOf } from "@/graph/types";
import { asList, asObject, asText, type JsonObject } from "@/json/value";
import { Id } from "@/ui/links";
import { Facts } from "@/ui/Page";
import { Empty, Notice } from "@/ui/states";
import { lookOf } from "@/ui/Status";
import { exactTime } from "@/ui/Time";
import { count, took } from "@/ui/words";

import { RetryRun } from "./actions";
import { RunApprovals } from "./approvals";
import { factsOf, Failure, hasFailed } from "./executions";
import { notableIn, type Recorded } from "./records";
import { Items, StepRecordView } from "./StepRecordView";

export function RunPanel({ run, select }: Recorded & { select: (address: string) => void }) {
  return (
    <SidePanel
      look={{ icon: Activity, tone: lookOf(run.status).tone }}
      heading={<Title order={2}>This run</Title>}
    >
      <Failure error={run.error} />
      {run.steps
        .filter(hasFailed)
        .slice(0, 3)
        .map(({ id }) => (
          <Button key={id} variant="default" onClick={() => select(id)}>
            Go to {id}
          </Button>
        ))}
      <RunApprovals run={run} />
      {run.steps.map(({ id, warnings }) => (
        <StepWarnings key={id} id={id} warnings={asList(warnings).map(asText)} select={select} />
      ))}
      <Facts
        of={{
          ...factsOf(run),
          Took: took(run),
          "Waits for":
            run.waitReason === "share"
              ? "Its automation's share of the workers"
              : run.waitReason && `The bucket ${asText(run.concurrencyKey)}`,
          "Scheduled for": run.nominalTime && exactTime(run.nominalTime),
          Version: run.automation && (run.savedVersion ?? "The draft"),
          "Retry of": run.retryOf && <Id page="runs" id={run.retryOf} />,
          Credits: run.credits > 0 && run.credits.toLocaleString(),
        }}
      />
      <Items
        title={run.inputSource === "demo" ? "Input, from the demo data" : "Input"}
        items={run.input}
        omitted={run.omitted?.input}
      />
    </SidePanel>
  );
}

const MOST_WARNINGS_SHOWN = 3;

/** A container's warnings include those of the steps inside it. */
function StepWarnings({
  id,
  warnings,
  select,
}: {
  id: string;
  warnings: string[];
  select: (address: string) => void;
}) {
  if (warnings.length === 0) return null;
  return (
    <Notice tone="amber" title={`${count(warnings.length, "warning")} in "${id}"`}>
      <Stack gap={8} align="flex-start">
        <span>{warnings.slice(0, MOST_WARNINGS_SHOWN).join("\n")}</span>
        <Button variant="default" onClick={() => select(id)}>
          See the warnings of {id}
        </Button>
      </Stack>
    </Notice>
  );
}

interface Props extends Recorded {
  document: JsonObject;
  address: string;
  choose: (address: string, index: number) => void;
}

export function StepPanel({ document, address, ...props }: Props) {
  const look = lookOfStep(locateAll(document).get(address)?.step ?? {});
  const record = props.steps[address];
  const ids = address.split("/");
  const around = ids.map((_, depth) => ids.slice(0, depth + 1).join("/"));
  return (
    <SidePanel
      look={look}
      heading={
        <>
          <Title order={2}>{address}</Title>
          <Text size="xs" c="dimmed">
            {look.label}
          </Text>
        </>
      }
      tools={<RetryRun run={props.run} from={props.steps[around[0] ?? address]} />}
    >
      {record?.status === "WAITING" && <RunApprovals run={props.run} />}
      {around.map((each) => (
        <IterationPicker key={each} {...props} address={each} />
      ))}
      {record ? (
        <StepRecordView record={record} />
      ) : (
        <Empty
          title="It has not run"
          advice="Choose another item or pass, or look at the step that holds it."
        />
      )}
    </SidePanel>
  );
}

/** Which item or pass the steps inside a container show. */
function IterationPicker({ steps, iterations, address, choose }: Omit<Props, "document">) {
  const [record, index] = [steps[address], iterations[address]];
  if (!record || index === undefined) return null;
  const { items, passes } = asObject(record.detail);
  const total = items ?? passes;
  if (total === 0) return null;
  const { failed, warned } = notableIn(record);
  const nextOf = (indexes: number[], label: string) => {
    const next = indexes.find((each) => each > index) ?? indexes[0];
    if (next === undefined || next === index) return null;
    return (
      <Button variant="default" onClick={() => choose(address, next)}>
        {label}
      </Button>
    );
  };
  const noun = shapeOf(record.type) === "repeat" ? "Pass" : "Item";
  return (
    <Group gap={8}>
      <Text>{noun}</Text>
      <NumberInput
        size="xs"
        w={76}
        aria-label={`${noun} of ${address}`}
        min={0}
        max={typeof total === "number" ? total - 1 : undefined}
        allowDecimal={false}
        allowNegative={false}
        value={index}
        onChange={(value) => typeof value === "number" && choose(address, value)}
      />
      <Text c="dimmed" flex={1}>
        of {record.id}
        {typeof total === "number" && `, from 0 to ${total - 1}`}
      </Text>
      {nextOf(failed, "Next failure")}
      {nextOf(warned, "Next warning")}
    </Group>
  );
}
