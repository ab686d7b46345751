/** Fields that name something else. They suggest what exists, and take any name all the same. */
import { Autocomplete } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";

import { getting, gettingAll } from "@/api/queries";
import { WordsField } from "@/forms/choices";
import type { FieldProps } from "@/forms/context";
import { useLabelling } from "@/forms/labelling";
import { asText } from "@/json/value";
import { useRights } from "@/shell/session";

import { KINDS, type Plural } from "./kinds";

export function useNames(plural: Plural | "secrets"): string[] {
  const isListed = useRights().lists(plural === "secrets" ? "secret" : KINDS[plural].name);
  const { data = [] } = useQuery({
    ...gettingAll(`/v1/${plural}`),
    enabled: isListed,
    staleTime: 10_000,
  });
  return data.map((each) => String(each.name));
}

export function NameField({ names, ...props }: FieldProps & { names: string[] }) {
  const text = asText(props.value);
  return (
    <Autocomplete
      {...useLabelling(props)}
      data={[...new Set(names)]}
      // A name that is complete is no search: the others must stay within reach.
      filter={names.includes(text) ? ({ options }) => options : undefined}
      limit={500}
      placeholder={asText(props.schema.default)}
      value={text}
      onChange={(name) => props.onChange(name || undefined)}
    />
  );
}

/** It also suggests the examples in the field's schema, which are the installed ones. */
export function pickerOf(plural: Plural | "secrets") {
  return function Picker(props: FieldProps) {
    const installed = props.schema.examples?.map((each) => asText(each)) ?? [];
    return <NameField {...props} names={[...installed, ...useNames(plural)]} />;
  };
}

export function AccountField(props: FieldProps) {
  return <NameField {...props} names={[...useNames("users"), ...useNames("service-accounts")]} />;
}

export function UsersField(props: FieldProps) {
  return <WordsField {...props} suggestions={useNames("users")} />;
}

export function EventTypeField(props: FieldProps) {
  const { data } = useQuery(getting("/v1/event-types"));
  return <NameField {...props} names={data?.items.map(({ type }) => type) ?? []} />;
}

export function TimezoneField(props: FieldProps) {
  return <NameField {...props} names={["UTC", ...Intl.supportedValuesOf("timeZone")]} />;
}
