import { Button, Group, Paper } from "@mantine/core";
import { Network, Plus, X } from "lucide-react";
import { useMemo, useState } from "react";
import { Link } from "react-router";

import type { Problem } from "@/api/types";
import { Canvas } from "@/canvas/Canvas";
import { Workbench } from "@/canvas/Workbench";
import { useNames } from "@/definitions/pickers";
import type { Draft } from "@/definitions/useDraft";
import { FormScope } from "@/forms/FormScope";
import { addressIn, type Located, locateAll, readBody, splitAddress, START } from "@/graph/body";
import { spelt } from "@/graph/branches";
import { addStep, freeId, type Slot } from "@/graph/edits";
import { asList, type JsonObject, without } from "@/json/value";
import { type Run, useRunMarks } from "@/runs/records";
import { useParameter } from "@/ui/address";
import { IconButton } from "@/ui/IconButton";
import { Status } from "@/ui/Status";

import { AutomationInspector } from "./AutomationInspector";
import classes from "./editor.module.css";
import { withProblems } from "./problems";
import { StepInspector } from "./StepInspector";
import { StepPicker } from "./StepPicker";
import { TriggerInspector } from "./TriggerInspector";
import type { DemoData } from "./useDemoData";
import { useSampleRun } from "./useSampleRun";
import { useSamples } from "./useSamples";
import { variablesAt } from "./variables";

const QUIET = { variant: "subtle", color: "gray" };

export function CanvasTab({
  draft,
  problems,
  demo,
}: {
  draft: Draft;
  problems: Problem[];
  demo: DemoData;
}) {
  const { document, edit, isReadOnly } = draft;
  const [selected, select] = useParameter("step");
  const [slot, setSlot] = useState<Slot>();
  const [added, setAdded] = useState<string>();
  const steps = useMemo(() => locateAll(document), [document]);
  const located = steps.get(selected ?? "");

  const { recorded, isShown, hide } = useSampleRun(draft.stored);
  const ran = useRunMarks(isShown ? recorded : undefined);
  const marks = useMemo(() => withProblems(ran, problems, steps), [ran, problems, steps]);
  const sampled = useSamples(recorded, !!selected);
  const hasInput = !!sampled?.run.omitted?.input || asList(sampled?.run.input).length > 0;
  const variables = variablesAt(steps, selected ?? "", {
    trigger: hasInput ? sampled?.run.input : demo.value,
    recorded: sampled,
    secrets: useNames("secrets"),
  });
  const editing = useMemo(
    () => (isReadOnly ? undefined : { edit, add: setSlot }),
    [isReadOnly, edit],
  );

  function add(name: string, step: JsonObject) {
    if (!slot) return;
    const id = freeId(document, name);
    edit((now) => addStep(now, slot, { id, ...step }));
    setSlot(undefined);
    setAdded(addressIn(slot.holder, id));
    select(addressIn(slot.holder, id));
  }

  const record = located && recorded?.steps[located.address];
  const panel = located ? (
    <StepInspector
      key={selected}
      draft={draft}
      located={located}
      select={select}
      record={record}
      isNew={added === selected}
      opensOnRun={isShown && !!record}
    />
  ) : selected === START ? (
    <TriggerInspector draft={draft} demo={demo} />
  ) : (
    <AutomationInspector draft={draft} steps={steps} select={select} />
  );
  const tools = (
    <Group gap={8}>
      {editing && (
        <Paper withBorder className={classes.floating}>
          <Button
            {...QUIET}
            leftSection={<Plus size={15} />}
            onClick={() => setSlot(slotAfter(document, selected, located))}
          >
            Add a step
          </Button>
          <Button
            {...QUIET}
            leftSection={<Network size={15} />}
            disabled={!document.layout}
            onClick={() => edit((now) => without(now, ["layout"]))}
          >
            Tidy up
          </Button>
        </Paper>
      )}
      {isShown && recorded && <ShownRun run={recorded.run} hide={hide} />}
    </Group>
  );
  return (
    <>
      <Workbench
        panel={
          <FormScope problems={problems} variables={selected ? variables : []}>
            {panel}
          </FormScope>
        }
      >
        <Canvas
          document={document}
          marks={marks}
          selected={selected}
          onSelect={(address) => {
            setAdded(undefined);
            select(address);
          }}
          editing={editing}
          tools={tools}
        />
      </Workbench>
      {slot && <StepPicker onPick={add} onClose={() => setSlot(undefined)} />}
    </>
  );
}

/** After the selected step, or else after the last. */
function slotAfter(
  document: JsonObject,
  selected: string | undefined,
  located: Located | undefined,
): Slot {
  const parent = located ?? (selected === START ? undefined : readBody(document).at(-1));
  const link = { source: parent?.id ?? START };
  return {
    holder: splitAddress(located?.address ?? "")[0],
    after: spelt(link, parent?.step)[0] ?? link,
  };
}

function ShownRun({ run, hide }: { run: Run; hide: () => void }) {
  const failed = run.steps.find(({ status }) => status === "ERROR");
  return (
    <Paper withBorder className={classes.floating} role="status" aria-label="Test run">
      <Group gap={2} pl={6}>
        <Status of={run.status} />
        <Button
          {...QUIET}
          component={Link}
          to={`/runs/${run.id}${failed ? `?step=${failed.id}` : ""}`}
        >
          Open the run
        </Button>
        <IconButton label="Hide the run" icon={X} onClick={hide} />
      </Group>
    </Paper>
  );
}
