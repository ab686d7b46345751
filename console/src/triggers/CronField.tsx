import { Autocomplete, Stack, Text } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";

import { getting } from "@/api/queries";
import type { FieldProps } from "@/forms/context";
import { useLabelling } from "@/forms/labelling";
import { asText } from "@/json/value";
import { Notice } from "@/ui/states";
import { Time } from "@/ui/Time";

const EXAMPLES: Record<string, string> = {
  "*/5 * * * *": "Every five minutes",
  "0 * * * *": "Every hour",
  "0 9 * * *": "Every day at 09:00",
  "0 9 * * MON-FRI": "On weekdays at 09:00",
  "0 0 1 * *": "On the first of the month",
};

export function useCron(cron: string, timezone: string) {
  return useQuery({
    ...getting("/v1/cron", { query: { cron, timezone: timezone || "UTC" } }),
    enabled: !!cron,
    placeholderData: keepPreviousData,
  });
}

/** The expression, what it means, and when it would next fire. */
export function CronField(props: FieldProps) {
  const text = asText(props.value);
  const [cron] = useDebouncedValue(text, 250);
  const [timezone] = useDebouncedValue(asText(props.parent?.timezone), 250);
  const { data, error, isPlaceholderData } = useCron(cron, timezone);
  return (
    <Stack gap={8}>
      <Autocomplete
        {...useLabelling(props)}
        className="mono"
        placeholder="30 9 * * MON-FRI"
        data={text ? [] : Object.keys(EXAMPLES)}
        renderOption={({ option }) => EXAMPLES[option.value]}
        value={text}
        error={error?.message}
        onChange={(changed) => props.onChange(changed || undefined)}
      />
      {cron && data && !error && (
        <Notice tone="blue" title={data.words}>
          {data.times.map((at) => (
            <Text key={at} size="xs" lh={1.7}>
              {isPlaceholderData ? "…" : inZone(at, timezone || "UTC")} · <Time at={at} />
            </Text>
          ))}
        </Notice>
      )}
    </Stack>
  );
}

function inZone(at: string, timeZone: string): string {
  try {
    return new Date(at).toLocaleString(undefined, {
      timeZone,
      dateStyle: "full",
      timeStyle: "short",
    });
  } catch {
    // The server may know a zone that this browser does not.
    return at;
  }
}
