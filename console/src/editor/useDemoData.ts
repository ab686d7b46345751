import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";

import { api } from "@/api/client";
import { asObject, encode, type Json, type JsonObject, withKey } from "@/json/value";

export interface DemoData {
  value: Json | undefined;
  /** The automation has none, and this one was made from the trigger's paths that it reads. */
  isProposed: boolean;
}

export function withDemoData(document: JsonObject, value: Json | undefined): JsonObject {
  return { ...document, trigger: withKey(asObject(document.trigger), "demoData", value) };
}

export function useDemoData(document: JsonObject): DemoData {
  const own = asObject(document.trigger).demoData ?? undefined;
  const [definition] = useDebouncedValue(document, 400);
  const { data } = useQuery({
    queryKey: ["/v1/propose-demo-data", { body: own === undefined && encode(definition) }],
    queryFn: () => api.post("/v1/propose-demo-data", { body: { definition } }),
    enabled: own === undefined,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return own === undefined
    ? { value: data?.demoData ?? undefined, isProposed: true }
    : { value: own, isProposed: false };
}
