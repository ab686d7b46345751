import { Group, Radio } from "@mantine/core";

import { ConditionField } from "@/forms/ConditionField";
import type { FieldProps } from "@/forms/context";
import { FormScope } from "@/forms/FormScope";
import { asText } from "@/json/value";

const ENVELOPE = ["message", "metadata", "type"];

/** Paths are typed from the message on, and stored as `message.*`. */
export function EventFilterField(props: FieldProps) {
  return (
    <FormScope variables={[]}>
      <ConditionField {...props} roots={ENVELOPE} />
    </FormScope>
  );
}

export function InputModeField({ value = "override", onChange }: FieldProps) {
  return (
    <Radio.Group
      aria-label="How the runtime input applies"
      value={asText(value)}
      onChange={onChange}
    >
      <Group grow align="start">
        <Radio
          value="override"
          label="Override"
          description="Its keys replace the template's. The others stay."
        />
        <Radio value="replace" label="Replace" description="The job gets this input alone." />
      </Group>
    </Radio.Group>
  );
}
