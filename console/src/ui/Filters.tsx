import { Checkbox, Select, TextInput } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { Search } from "lucide-react";

import { useParameter } from "./address";
import { inWords } from "./words";

/** One parameter of a list's query. It has the same name in the address. */
export interface Filter {
  name: string;
  label: string;
  input?: "switch" | "time" | readonly string[];
}

export const DELETED: Filter = { name: "deleted", label: "Show deleted", input: "switch" };

export function FilterInput({ name, label, input }: Filter) {
  const [value, set] = useParameter(name);
  const setSoon = useDebouncedCallback(set, 300);
  if (input === "switch")
    return (
      <Checkbox
        label={label}
        checked={!!value}
        onChange={({ target }) => set(target.checked ? "true" : null)}
      />
    );
  if (input === "time")
    return (
      <TextInput
        type="datetime-local"
        aria-label={label}
        leftSection={<small>{label}</small>}
        leftSectionWidth={48}
        defaultValue={value && asLocal(value)}
        onChange={({ target }) => setSoon(asUtc(target.value))}
      />
    );
  if (input)
    return (
      <Select
        w={140}
        aria-label={label}
        placeholder={`Any ${label.toLowerCase()}`}
        data={input.map((each) => ({ value: each, label: inWords(each) }))}
        value={value ?? null}
        onChange={set}
        clearable
      />
    );
  return (
    <TextInput
      w={210}
      aria-label={label}
      placeholder={label}
      leftSection={<Search size={14} />}
      defaultValue={value}
      onChange={({ target }) => setSoon(target.value.trim())}
    />
  );
}

/** A time as a `datetime-local` input takes it. */
export function asLocal(utc: string): string {
  const time = new Date(utc);
  const shifted = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return Number.isNaN(shifted.getTime()) ? "" : shifted.toISOString().slice(0, 16);
}

export function asUtc(local: string): string | null {
  return Number.isNaN(Date.parse(local)) ? null : new Date(local).toISOString();
}
