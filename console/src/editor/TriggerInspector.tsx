import { Button, Fieldset, Group, SegmentedControl, Stack, Text, Title } from "@mantine/core";

import { SidePanel } from "@/canvas/Workbench";
import { nameOf } from "@/definitions/document";
import { useModel } from "@/definitions/models";
import type { Draft } from "@/definitions/useDraft";
import { Fields } from "@/forms/Fields";
import { JsonField } from "@/forms/code";
import { lookOfTrigger } from "@/graph/catalogue";
import { modeName, modeOf, TRIGGER_MODES } from "@/graph/types";
import { JsonView } from "@/json/JsonView";
import { asObject, type JsonObject, withKey } from "@/json/value";
import { Part } from "@/runs/StepRecordView";
import { Hook } from "@/triggers/Inbound";
import { TimerActions } from "@/triggers/timers";
import { Notice } from "@/ui/states";
import { Status } from "@/ui/Status";
import { inWords } from "@/ui/words";

import { type DemoData, withDemoData } from "./useDemoData";

export function TriggerInspector({ draft, demo }: { draft: Draft; demo: DemoData }) {
  const trigger = asObject(draft.document.trigger);
  const mode = modeName(trigger);
  const schema = useModel(`${inWords(mode)}Trigger`);
  const set = (changed: JsonObject, place?: string) =>
    draft.edit((now) => ({ ...now, trigger: changed }), place);
  const saved = draft.stored && { name: nameOf(draft.stored), stored: draft.stored };
  const isAsSaved = saved && modeName(draft.original.trigger) === mode;
  return (
    <SidePanel
      look={lookOfTrigger(trigger)}
      heading={<Title order={2}>Trigger</Title>}
      tools={saved?.stored.schedule?.paused && <Status of="PAUSED" />}
    >
      <SegmentedControl
        aria-label="What starts it"
        readOnly={draft.isReadOnly}
        data={Object.entries(TRIGGER_MODES).map(([value, { label }]) => ({ value, label }))}
        value={mode}
        onChange={(changed) => set(withKey({ mode: changed }, "demoData", trigger.demoData))}
      />
      {!isAsSaved && modeOf(trigger)?.hasAddress && (
        <Notice tone="blue">Save to get its address.</Notice>
      )}
      {isAsSaved && <Hook {...saved} />}
      {isAsSaved && saved.stored.schedule && (
        <Group gap={8}>
          <TimerActions {...saved} />
        </Group>
      )}
      <Fieldset variant="unstyled" disabled={draft.isReadOnly} miw={0}>
        <Stack>
          <Fields
            schema={schema}
            path={["trigger"]}
            value={trigger}
            onChange={(changed) => set(changed, "trigger")}
            except={["mode", "demoData"]}
          />
          <JsonField
            label="Demo data"
            schema={{
              description: "The input of a run that is given none: an object, or a list of them.",
            }}
            path={["trigger", "demoData"]}
            value={trigger.demoData}
            onChange={(value) => draft.edit((now) => withDemoData(now, value), "demo data")}
          />
          {demo.isProposed && demo.value !== undefined && (
            <Part title="Proposed">
              <Text size="xs" c="dimmed">
                From the trigger&apos;s paths that the steps read.
              </Text>
              <JsonView value={demo.value} />
              <Button
                variant="default"
                onClick={() => draft.edit((now) => withDemoData(now, demo.value))}
              >
                Use it as the demo data
              </Button>
            </Part>
          )}
        </Stack>
      </Fieldset>
    </SidePanel>
  );
}
