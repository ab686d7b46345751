import { Button } from "@mantine/core";
import { Pencil } from "lucide-react";
import { useMemo } from "react";
import { Link } from "react-router";

import { useGet } from "@/api/queries";
import { Canvas } from "@/canvas/Canvas";
import { Workbench } from "@/canvas/Workbench";
import { pageOf } from "@/definitions/kinds";
import { asObject, encode, tryDecode } from "@/json/value";
import { useParameter, usePathPart } from "@/ui/address";
import { TemporalLink } from "@/ui/links";
import { Page } from "@/ui/Page";
import { Loaded } from "@/ui/states";
import { Status, Tag } from "@/ui/Status";
import { count, shortId } from "@/ui/words";

import { CancelRun, RetryRun } from "./actions";
import { type Iterations, type Recorded, useRecords, useRunMarks } from "./records";
import { RunPanel, StepPanel } from "./RunPanel";
import { Timeline } from "./Timeline";

export default function RunPage() {
  const [at, setAt] = useParameter("at");
  const chosen = asObject(tryDecode(at ?? "")) as Iterations;
  const choose = (address: string, index: number) => setAt(encode({ ...chosen, [address]: index }));
  return (
    <Loaded query={useRecords(usePathPart("id"), chosen)}>
      {(recorded) => <Run key={recorded.run.id} recorded={recorded} choose={choose} />}
    </Loaded>
  );
}

function Run({
  recorded,
  choose,
}: {
  recorded: Recorded;
  choose: (address: string, index: number) => void;
}) {
  const { run } = recorded;
  const [selected, select] = useParameter("step");
  const marks = useRunMarks(recorded);
  const definition = useGet("/v1/runs/{id}/definition", { path: { id: run.id } });
  const document = useMemo(() => asObject(definition.data?.definition), [definition.data]);
  const subject = run.automation ?? run.agent ?? "";
  const home = pageOf(run.automation ? "automations" : "agents", subject);
  const canvas = (
    <Workbench
      panel={
        selected && selected !== "trigger" ? (
          <StepPanel
            key={selected}
            {...recorded}
            document={document}
            address={selected}
            choose={choose}
          />
        ) : (
          <RunPanel {...recorded} select={select} />
        )
      }
    >
      <Canvas document={document} marks={marks} selected={selected} onSelect={select} />
      <Timeline {...recorded} selected={selected} onSelect={select} />
    </Workbench>
  );
  return (
    <Page
      title={`Run ${shortId(run.id)}`}
      parent={{ label: subject, to: `${home}?tab=runs` }}
      badges={
        <>
          <Status of={run.status} />
          {run.warningCount > 0 && <Tag tone="amber">{count(run.warningCount, "warning")}</Tag>}
        </>
      }
      actions={
        <>
          <TemporalLink workflowId={run.workflowId} />
          <Button
            component={Link}
            variant="default"
            leftSection={<Pencil size={14} />}
            to={`${home}?${new URLSearchParams({ run: run.id, step: selected ?? "" }).toString()}`}
          >
            Open in the editor
          </Button>
          <CancelRun run={run} />
          <RetryRun run={run} />
        </>
      }
      tabs={[
        {
          name: "canvas",
          label: "Canvas",
          fills: true,
          content: <Loaded query={definition}>{() => canvas}</Loaded>,
        },
      ]}
    />
  );
}
