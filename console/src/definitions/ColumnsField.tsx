import { Checkbox, Group, Select } from "@mantine/core";

import { MapField } from "@/forms/collections";
import { type FieldProps, useMistake } from "@/forms/context";
import { asObject, asText, type Json, withKey } from "@/json/value";

import { useColumns } from "./fields";

/** A database's columns, one to a line. One that is renamed keeps its values. */
export function ColumnsField(props: FieldProps) {
  const saved = useColumns(props.parent?.name);
  function renamed(value: Json, from: string, to: string): Json {
    const column = asObject(value);
    const first = [asText(column.renamedFrom), from].find((name) => saved.includes(name));
    return withKey(column, "renamedFrom", first === to ? undefined : first);
  }
  return <MapField {...props} member={Column} renamed={renamed} />;
}

function Column({ label, schema, path, value, onChange }: FieldProps) {
  const column = asObject(value);
  return (
    <Group wrap="nowrap" align="start">
      <Select
        flex={1}
        aria-label={label}
        placeholder="Choose a type"
        data={schema.properties?.type?.enum?.map(asText)}
        value={asText(column.type) || null}
        error={useMistake(path)}
        onChange={(type) => onChange({ ...column, type })}
      />
      <Checkbox
        mt={10}
        label="Unique"
        checked={column.unique === true}
        onChange={({ target }) => onChange(withKey(column, "unique", target.checked || undefined))}
      />
    </Group>
  );
}
