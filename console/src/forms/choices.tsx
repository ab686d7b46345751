/** Fields whose value is picked rather than typed. */
import { MultiSelect, Select, Switch, TagsInput, TextInput } from "@mantine/core";
import { use } from "react";

import { asList, asText } from "@/json/value";
import { asLocal, asUtc } from "@/ui/Filters";
import { inWords } from "@/ui/words";

import { type FieldProps, FormContext } from "./context";
import { useLabelling } from "./labelling";
import { OPERATORS } from "./operators";
import { resolve } from "./schema";
import { useMirror } from "./useMirror";

/** Our own words are spelt out. `POST`, and names that others chose, are known as they are. */
function spell(option: string, { path }: FieldProps): string {
  if (option === option.toUpperCase() || path.includes("with")) return option;
  return (path.at(-1) === "op" && OPERATORS[option]) || inWords(option);
}

export function ChoiceField(props: FieldProps) {
  const { schema, value, onChange } = props;
  const options = schema.enum?.filter((each) => each !== null) ?? [];
  return (
    <Select
      {...useLabelling(props)}
      data={options.map(asText).map((each) => ({ value: each, label: spell(each, props) }))}
      value={asText(value ?? schema.default) || null}
      comboboxProps={{ withinPortal: false, floatingStrategy: "fixed" }}
      placeholder="Choose one"
      clearable={!props.isRequired && schema.default == null}
      onChange={(picked) => onChange(options.find((each) => asText(each) === picked))}
    />
  );
}

export function ChoicesField(props: FieldProps) {
  const { schema, value, onChange } = props;
  const options = resolve(schema.items ?? {}, use(FormContext).models).enum ?? [];
  return (
    <MultiSelect
      {...useLabelling(props)}
      data={options.map(asText)}
      value={asList(value).map(asText)}
      onChange={(picked) =>
        onChange(picked.map((text) => options.find((each) => asText(each) === text) ?? text))
      }
    />
  );
}

export function WordsField(props: FieldProps & { suggestions?: string[] }) {
  const { value, onChange, suggestions } = props;
  return (
    <TagsInput
      {...useLabelling(props)}
      data={suggestions}
      placeholder="Type, then press Enter"
      splitChars={[]}
      value={asList(value).map(asText)}
      onChange={(words) => onChange(words.length ? words : undefined)}
    />
  );
}

export function SwitchField(props: FieldProps) {
  const { description, error } = useLabelling(props);
  return (
    <Switch
      label={props.label}
      description={description}
      error={error}
      withThumbIndicator={false}
      checked={(props.value ?? props.schema.default) === true}
      onChange={({ target }) => props.onChange(target.checked)}
    />
  );
}

/** Entered in the browser's zone, and sent as UTC. */
export function TimeField(props: FieldProps) {
  const [text, set] = useMirror(props.value, props.onChange, (value) => asLocal(asText(value)));
  return (
    <TextInput
      {...useLabelling(props)}
      type="datetime-local"
      value={text}
      onChange={({ target }) => set(target.value, asUtc(target.value) ?? undefined)}
    />
  );
}
