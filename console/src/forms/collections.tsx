/** Fields with as many members as the user adds. */
import { Autocomplete } from "@mantine/core";
import { ArrowUp } from "lucide-react";
import { type ComponentType, use } from "react";

import { asList, asObject, type Json, objectOf } from "@/json/value";
import { IconButton } from "@/ui/IconButton";

import { useBlockingMistake } from "./blocking";
import { type FieldProps, FormContext } from "./context";
import { Field } from "./Field";
import { AddButton, RemoveButton, Section } from "./Fields";
import classes from "./forms.module.css";
import { resolve, type Schema, valuesOf } from "./schema";
import { useMirror } from "./useMirror";

function blankOf({ type }: Schema): Json {
  return type === "object" ? {} : type === "array" ? [] : "";
}

export function ListField(props: FieldProps) {
  const { label, path, onChange } = props;
  const { models, isReadOnly } = use(FormContext);
  const schema = resolve(props.schema.items ?? {}, models);
  const members = asList(props.value);
  const set = (changed: Json[]) => onChange(changed.length ? changed : undefined);
  return (
    <Section
      {...props}
      action={
        <AddButton
          label={`Add to ${label}`}
          text="Add"
          onClick={() => set([...members, blankOf(schema)])}
        />
      }
    >
      {members.map((member, index) => (
        <div key={index} className={classes.member}>
          <Field
            isBare
            label={`${label} ${index + 1}`}
            schema={schema}
            path={[...path, index]}
            value={member}
            onChange={(changed) =>
              set(members.with(index, changed === undefined ? blankOf(schema) : changed))
            }
          />
          <div className={classes.tools}>
            <RemoveButton
              label={`${label} ${index + 1}`}
              onClick={() => set(members.toSpliced(index, 1))}
            />
            {index > 0 && schema.properties && !isReadOnly && (
              <IconButton
                label={`Move ${label.toLowerCase()} ${index + 1} up`}
                icon={ArrowUp}
                onClick={() => set(members.toSpliced(index, 1).toSpliced(index - 1, 0, member))}
              />
            )}
          </div>
        </div>
      ))}
    </Section>
  );
}

type Entry = [key: string, value: Json];

function repeatedKey(entries: Entry[]): string | undefined {
  const seen = new Set<string>();
  for (const [key] of entries) {
    if (key && seen.has(key)) return key;
    seen.add(key);
  }
  return undefined;
}

interface MapProps extends FieldProps {
  suggestions?: string[];
  member?: ComponentType<FieldProps>;
  /** What a value becomes when its key changes. */
  renamed?: (value: Json, from: string, to: string) => Json;
}

/** An object whose keys the user names. */
export function MapField({ suggestions, member, renamed, ...props }: MapProps) {
  const { label, path, isRequired } = props;
  const schema = resolve(valuesOf(props.schema), use(FormContext).models);
  const [entries, setMirror] = useMirror<Entry[]>(props.value, props.onChange, (value) =>
    Object.entries(asObject(value)),
  );
  const repeated = repeatedKey(entries);
  useBlockingMistake(repeated && `"${repeated}" is used twice in ${label}. Rename or remove one.`);
  function set(changed: Entry[]) {
    const named = changed.filter(([key]) => key);
    // An object has room for only one of the two values, so it stays as it was until that is mended.
    if (repeatedKey(changed)) setMirror(changed, props.value);
    else setMirror(changed, named.length || isRequired ? objectOf(named) : undefined);
  }
  function rename(index: number, from: string, to: string, value: Json) {
    // A key that is being typed may spell another's on the way.
    const wasShared = entries.some(([key], other) => key === from && other !== index);
    set(entries.with(index, [to, renamed?.(value, wasShared ? "" : from, to) ?? value]));
  }
  return (
    <Section
      {...props}
      action={
        <AddButton
          label={`Add to ${label}`}
          text="Add"
          onClick={() => set([...entries, ["", blankOf(schema)]])}
        />
      }
    >
      {entries.map(([key, value], index) => (
        <div key={index} className={classes.entry}>
          <Autocomplete
            aria-label={`${label} key ${index + 1}`}
            placeholder="Key"
            data={suggestions}
            value={key}
            error={key === repeated && "Used twice."}
            onChange={(changed) => rename(index, key, changed, value)}
          />
          <Field
            isBare
            widget={member}
            label={`${label} value ${index + 1}`}
            schema={schema}
            path={[...path, key]}
            value={value}
            onChange={(changed) =>
              set(entries.with(index, [key, changed === undefined ? blankOf(schema) : changed]))
            }
          />
          <div className={classes.tools}>
            <RemoveButton
              label={`${label} ${index + 1}`}
              onClick={() => set(entries.toSpliced(index, 1))}
            />
          </div>
        </div>
      ))}
    </Section>
  );
}
