import { Group } from "@mantine/core";
import { Plus } from "lucide-react";
import { useNavigate } from "react-router";

import { DefinitionList } from "@/definitions/DefinitionList";
import { FormAction, PRIMARY } from "@/forms/FormAction";
import { objectOf, textField } from "@/forms/schema";
import { locateAll } from "@/graph/body";
import { lookOfTrigger } from "@/graph/catalogue";
import type { JsonObject } from "@/json/value";

export const NAME = textField(
  "Letters, digits, `_`, `-` and `.`. It cannot be changed once it is saved.",
);

function Trigger({ trigger }: JsonObject) {
  const look = lookOfTrigger(trigger);
  return (
    <Group gap={6} wrap="nowrap">
      <look.icon size={15} color="var(--violet)" />
      {look.summary}
    </Group>
  );
}

export function Automations() {
  const navigate = useNavigate();
  return (
    <DefinitionList
      plural="automations"
      columns={{ Trigger, Steps: (document) => locateAll(document).size }}
      creator={
        <FormAction<{ name: string }>
          label="New automation"
          verb="Open the canvas"
          icon={Plus}
          button={PRIMARY}
          schema={objectOf({ name: NAME }, ["name"])}
          submit={async ({ name }) =>
            navigate(`/new/automations?name=${encodeURIComponent(name.trim())}`)
          }
        />
      }
    />
  );
}
