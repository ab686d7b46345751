import { Group, Select, Stack } from "@mantine/core";

import {
  asList,
  asObject,
  isObject,
  type Json,
  type JsonObject,
  type Path,
  without,
} from "@/json/value";

import { Comparison, ConditionOptions } from "./Comparison";
import type { FieldProps } from "./context";
import { AddButton, RemoveButton, Section } from "./Fields";
import classes from "./forms.module.css";

const COMBINATORS = { and: "All of these", or: "Any of these", not: "Not this" };
type Combinator = keyof typeof COMBINATORS;

const combinatorOf = (condition: JsonObject) =>
  (Object.keys(COMBINATORS) as Combinator[]).find((key) => key in condition);

export interface ConditionProps {
  /** Its number among the others, as in "2.1". */
  name: string;
  path: Path;
  condition: JsonObject;
  onChange: (condition: JsonObject | undefined) => void;
  /** Where given, a field is one of these and a path inside it. */
  roots?: string[];
}

const blank = (roots?: string[]) => ({ field: roots?.[0] ?? "", op: "eq", value: "" });

export function ConditionField({ roots, ...props }: FieldProps & { roots?: string[] }) {
  const { path, value, onChange } = props;
  const add = (member: Json) => onChange(isObject(value) ? { and: [value, member] } : member);
  return (
    <Section {...props}>
      {isObject(value) && (
        <Condition name="" path={path} condition={value} onChange={onChange} roots={roots} />
      )}
      {!combinatorOf(asObject(value)) && <Adders add={add} roots={roots} />}
    </Section>
  );
}

function Adders({ add, roots }: { add: (member: Json) => void; roots?: string[] }) {
  return (
    <Group gap={6}>
      <AddButton label="Add a condition" text="Condition" onClick={() => add(blank(roots))} />
      <AddButton label="Add a group" text="Group" onClick={() => add({ or: [blank(roots)] })} />
    </Group>
  );
}

function Condition(props: ConditionProps) {
  const { name, path, condition, onChange, roots } = props;
  const combinator = combinatorOf(condition);
  if (!combinator) return <Comparison {...props} name={name || "1"} />;
  const members = asList(condition[combinator]);

  function set(changed: Json[], as: Combinator) {
    const [first, ...others] = changed;
    const held =
      as !== "not"
        ? changed
        : others.length
          ? { [combinator === "and" ? "and" : "or"]: changed }
          : first;
    onChange(
      changed.length
        ? { ...without(condition, Object.keys(COMBINATORS)), [as]: held ?? null }
        : undefined,
    );
  }

  return (
    <Stack className={classes.group} gap={8}>
      <Group gap={2}>
        <Select<Combinator>
          size="xs"
          w={130}
          mr="auto"
          aria-label={`Group ${name}`}
          data={Object.entries(COMBINATORS).map(([value, label]) => ({
            value: value as Combinator,
            label,
          }))}
          value={combinator}
          onChange={(as) => as && set(members, as)}
        />
        <ConditionOptions {...props} keys={["caseSensitive", "strict"]} />
        <RemoveButton label={`group ${name}`} onClick={() => onChange(undefined)} />
      </Group>
      {members.map((member, index) => (
        <Condition
          key={index}
          name={`${name && `${name}.`}${index + 1}`}
          path={combinator === "not" ? [...path, "not"] : [...path, combinator, index]}
          condition={asObject(member)}
          onChange={(changed) =>
            set(changed ? members.with(index, changed) : members.toSpliced(index, 1), combinator)
          }
          roots={roots}
        />
      ))}
      <Adders add={(member) => set([...members, member], combinator)} roots={roots} />
    </Stack>
  );
}
