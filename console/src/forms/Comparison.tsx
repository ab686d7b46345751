import { Autocomplete, Group, Popover, Select } from "@mantine/core";
import { SlidersHorizontal } from "lucide-react";
import { use } from "react";

import { asText, withKey } from "@/json/value";
import { IconButton } from "@/ui/IconButton";

import type { ConditionProps } from "./ConditionField";
import { FormContext, useMistake } from "./context";
import { Fields, RemoveButton } from "./Fields";
import classes from "./forms.module.css";
import { OPERATORS, takesValue } from "./operators";
import { ValueField } from "./texts";
import { VariableLine, VariablePreviews } from "./variables";

export function Comparison(props: ConditionProps) {
  const { name, path, condition, onChange } = props;
  const op = asText(condition.op);
  function setOperator(changed: string) {
    onChange(
      withKey(
        { ...condition, op: changed },
        "value",
        takesValue(changed) ? (condition.value ?? "") : undefined,
      ),
    );
  }
  return (
    <div className={classes.comparison}>
      <FieldPath {...props} />
      <Group gap={0} wrap="nowrap" mt={4} align="start">
        <ConditionOptions {...props} keys={["type", "caseSensitive", "strict"]} />
        <RemoveButton label={`condition ${name}`} onClick={() => onChange(undefined)} />
      </Group>
      <div className={classes.test}>
        <Select
          aria-label={`Operator ${name}`}
          data={Object.entries(OPERATORS).map(([value, label]) => ({ value, label }))}
          comboboxProps={{ width: 220, position: "bottom-start" }}
          value={op}
          error={useMistake(path, { inside: false })}
          onChange={(changed) => changed && setOperator(changed)}
        />
        {takesValue(op) && (
          <ValueField
            isBare
            label={`Value ${name}`}
            schema={{}}
            path={[...path, "value"]}
            value={condition.value}
            onChange={(value) =>
              onChange({ ...condition, value: value === undefined ? "" : value })
            }
          />
        )}
      </div>
    </div>
  );
}

function FieldPath({ name, path, condition, onChange, roots }: ConditionProps) {
  const { variables } = use(FormContext);
  const field = asText(condition.field);
  const mistake = useMistake([...path, "field"]);
  const root =
    roots?.find(
      (each) => field === each || (/^[.[]/.test(field.replace(each, "")) && field.startsWith(each)),
    ) ?? "";
  const relative = (whole: string) => whole.slice(root.length).replace(/^\./, "");
  const set = (under: string, rest: string) =>
    onChange({ ...condition, field: under + (under && /^[^[]/.test(rest) ? "." : "") + rest });
  const known = new Map(
    variables
      .filter((each) => each.path.startsWith(root) && each.path !== root)
      .map((each) => [relative(each.path), each.value]),
  );
  const example = known.has("item") ? "item.total" : "trigger.total";
  return (
    <div className={classes.typed}>
      <Group gap={6} wrap="nowrap" align="start">
        {roots && (
          <Select
            w={112}
            flex="none"
            aria-label={`Part ${name}`}
            data={roots}
            value={root || null}
            onChange={(under) => under && set(under, relative(field))}
          />
        )}
        <Autocomplete
          className="mono"
          flex={1}
          aria-label={`Field ${name}`}
          placeholder={`A path, such as ${roots ? "mimeType" : example}`}
          data={[...known.keys()]}
          limit={100}
          comboboxProps={{ width: 440, position: "bottom-end", shadow: "md" }}
          renderOption={({ option }) => (
            <VariableLine path={option.value} value={known.get(option.value)} />
          )}
          value={relative(field)}
          error={mistake && (field ? mistake : "Choose a field.")}
          onChange={(rest) => set(root, rest)}
        />
      </Group>
      <VariablePreviews text={`{{${field}}}`} />
    </div>
  );
}

export function ConditionOptions({
  name,
  path,
  condition,
  onChange,
  keys,
}: ConditionProps & { keys: string[] }) {
  const schema = {
    properties: {
      type: {
        enum: ["string", "number", "boolean", "datetime", "list", "object"],
        description: "Left out, it follows from the operator and the value.",
      },
      caseSensitive: { type: "boolean", default: true },
      strict: {
        type: "boolean",
        description: "Fail on a value of another type, instead of converting it.",
      },
    },
  };
  const isSet = keys.some((key) => condition[key] != null);
  return (
    <Popover width={280} position="bottom-end" shadow="md" trapFocus returnFocus>
      <Popover.Target>
        <IconButton
          label={`Options of condition ${name}`}
          icon={SlidersHorizontal}
          variant={isSet ? "light" : "subtle"}
          color={isSet ? "brand" : "gray"}
        />
      </Popover.Target>
      <Popover.Dropdown>
        <Fields schema={schema} path={path} value={condition} onChange={onChange} only={keys} />
      </Popover.Dropdown>
    </Popover>
  );
}
