import { Button, Group, Input, SegmentedControl, Stack, Text } from "@mantine/core";
import { Plus, X } from "lucide-react";
import { type ReactNode, use, useState } from "react";

import { asObject, isObject, type JsonObject, type Path, withKey, without } from "@/json/value";
import { IconButton } from "@/ui/IconButton";
import { inWords } from "@/ui/words";

import { type FieldProps, FormContext, useMistake } from "./context";
import { Field } from "./Field";
import classes from "./forms.module.css";
import { Prose } from "./labelling";
import { resolve, type Schema } from "./schema";

interface Props {
  schema: Schema;
  path: Path;
  value: JsonObject;
  onChange: (value: JsonObject) => void;
  /** Left out, every key but those under `except`. */
  only?: string[];
  except?: string[];
}

const NONE = "-";

/** The fields of an object. Each changes its own key alone, so keys that it does not know stay. */
export function Fields({ schema, path, value, onChange, only, except = [] }: Props) {
  const { models, hints, alternatives } = use(FormContext);
  const { properties = {}, required = [], model = "" } = schema;
  const hintOf = (key: string) => {
    const { "x-stepwell": marker, format } = resolve(properties[key] ?? {}, models);
    return hints[`${model}.${key}`] ?? hints[`:${marker ?? format ?? ""}`] ?? {};
  };
  const labelOf = (key: string) => hintOf(key).label ?? inWords(key);

  const exclusive =
    (schema["x-alternatives"] ?? alternatives[model])?.filter((key) => key in properties) ?? [];
  const noneLabel = schema["x-no-alternative"];
  const choices = exclusive.map((each) => ({ value: each, label: labelOf(each) }));
  if (noneLabel) choices.unshift({ value: NONE, label: noneLabel });
  const [picked, setPicked] = useState(choices[0]?.value);
  const chosen = exclusive.find((key) => value[key] != null) ?? picked;

  const isNeeded = (key: string) => required.includes(key) || key === chosen;
  const keys = (
    only ?? Object.keys(properties).toSorted((a, b) => Number(isNeeded(b)) - Number(isNeeded(a)))
  )
    .filter((key) => key in properties && !except.includes(key))
    .filter(
      (key) =>
        value[key] != null ||
        (hintOf(key).when?.(value) ?? !exclusive.includes(key)) ||
        key === chosen,
    );

  function choose(key: string) {
    setPicked(key);
    onChange(without(value, exclusive));
  }

  const chooser = (
    <SegmentedControl
      size="xs"
      aria-label="One of"
      data={choices}
      value={chosen}
      onChange={choose}
    />
  );
  const hasChosenNone =
    chosen === NONE &&
    exclusive.some((key) => (only?.includes(key) ?? true) && !except.includes(key));

  if (!keys.length) return null;
  return (
    <Stack gap={14}>
      {hasChosenNone && chooser}
      {keys.map((key) => {
        const { widget, description } = hintOf(key);
        return (
          <Stack key={key} gap={8}>
            {key === chosen && chooser}
            <Field
              label={labelOf(key)}
              widget={widget}
              schema={{ ...properties[key], ...(description && { description }) }}
              isRequired={isNeeded(key)}
              path={[...path, key]}
              parent={value}
              value={value[key]}
              onChange={(changed) => {
                if (key === chosen) setPicked(key);
                onChange(withKey(value, key, changed));
              }}
            />
          </Stack>
        );
      })}
    </Stack>
  );
}

/** An object inside another. One that is optional takes no room until it is added. */
export function GroupField(props: FieldProps) {
  const { label, isBare, isRequired, path, value, onChange } = props;
  const schema = resolve(props.schema, use(FormContext).models);
  // One with defaults is there whether it is written or not, unless being written turns it on.
  const isOptional =
    !isRequired && !isBare && (!isObject(schema.default) || "enabled" in schema.default);
  if (isOptional && !isObject(value))
    return (
      <Section
        {...props}
        action={
          <AddButton label={`Add ${label.toLowerCase()}`} text="Add" onClick={() => onChange({})} />
        }
      />
    );
  const fields = <Fields schema={schema} path={path} value={asObject(value)} onChange={onChange} />;
  if (isBare) return <div className={classes.box}>{fields}</div>;
  return (
    <Section
      {...props}
      action={isOptional && <RemoveButton label={label} onClick={() => onChange(undefined)} />}
    >
      <div className={classes.box}>{fields}</div>
    </Section>
  );
}

/** The heading of a field that is made of several inputs. */
export function Section(props: FieldProps & { action?: ReactNode; children?: ReactNode }) {
  const { label, isBare, schema, isRequired, path, action, children } = props;
  const mistake = useMistake(path, { inside: false });
  return (
    <Stack role="group" aria-label={label} gap={6}>
      <Group justify="space-between" wrap="nowrap" align="start" gap={8}>
        <div>
          {!isBare && (
            <Input.Label labelElement="div" required={isRequired}>
              {label}
            </Input.Label>
          )}
          {!isBare && schema.description && (
            <Text size="xs" c="dimmed">
              <Prose text={schema.description} />
            </Text>
          )}
        </div>
        {action}
      </Group>
      {children}
      {mistake && <Input.Error>{mistake}</Input.Error>}
    </Stack>
  );
}

export function AddButton({
  label,
  text = label,
  onClick,
}: {
  label: string;
  text?: string;
  onClick: () => void;
}) {
  if (use(FormContext).isReadOnly) return null;
  return (
    <Button
      variant="default"
      size="compact-xs"
      fz={12}
      flex="none"
      aria-label={label}
      leftSection={<Plus size={13} />}
      onClick={onClick}
    >
      {text}
    </Button>
  );
}

export function RemoveButton({ label, onClick }: { label: string; onClick: () => void }) {
  if (use(FormContext).isReadOnly) return null;
  return <IconButton label={`Remove ${label.toLowerCase()}`} icon={X} onClick={onClick} />;
}
