import { Anchor, Fieldset, Stack, Text, Title } from "@mantine/core";
import { Workflow } from "lucide-react";
import { use } from "react";

import { SidePanel } from "@/canvas/Workbench";
import { useModel } from "@/definitions/models";
import type { Draft } from "@/definitions/useDraft";
import { FormContext } from "@/forms/context";
import { Fields } from "@/forms/Fields";
import type { Located } from "@/graph/body";
import { Notice } from "@/ui/states";

import { Designer } from "./Designer";
import { addressOf } from "./problems";

const SETTINGS = [
  "description",
  "activeVersion",
  "strictVariables",
  "concurrency",
  "priority",
  "owner",
];

interface Props {
  draft: Draft;
  steps: Map<string, Located>;
  select: (address: string) => void;
}

/** What the panel shows while no step is selected. */
export function AutomationInspector({ draft, steps, select }: Props) {
  const { problems } = use(FormContext);
  const schema = useModel("Automation");
  return (
    <SidePanel
      look={{ icon: Workflow, tone: "grey" }}
      heading={<Title order={2}>This automation</Title>}
    >
      {!steps.size && (
        <Notice tone="blue" title="Add the first step">
          Choose the + under the trigger. Select any step to set it up here, and drag from the dot
          under it to connect it.
        </Notice>
      )}
      {steps.size > 0 && problems.length > 0 && (
        <Notice
          tone={problems.some(({ severity }) => severity === "error") ? "red" : "amber"}
          title="To look at"
        >
          <Stack gap={6}>
            {problems.slice(0, 20).map((problem, index) => {
              const address = addressOf(problem, steps);
              return (
                <Text key={index}>
                  {address && (
                    <Anchor
                      component="button"
                      inherit
                      fw={600}
                      mr={6}
                      onClick={() => select(address)}
                    >
                      {address}
                    </Anchor>
                  )}
                  {problem.message}
                </Text>
              );
            })}
          </Stack>
        </Notice>
      )}
      {!draft.isReadOnly && <Designer draft={draft} />}
      <Fieldset variant="unstyled" disabled={draft.isReadOnly} miw={0}>
        <Fields
          schema={schema}
          path={[]}
          value={draft.document}
          onChange={(changed) => draft.edit(changed, "settings")}
          only={draft.stored ? SETTINGS : ["name", ...SETTINGS]}
        />
      </Fieldset>
    </SidePanel>
  );
}
