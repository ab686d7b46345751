import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";

import { api } from "@/api/client";
import type { Problem } from "@/api/types";
import { encode } from "@/json/value";

import type { Draft } from "./useDraft";

const NONE: Problem[] = [];

/** What the server finds wrong with the draft, a moment after each change. */
export function useProblems({ document, isReadOnly }: Draft, isWanted = true): Problem[] {
  const [definition] = useDebouncedValue(document, 400);
  const { data } = useQuery({
    queryKey: ["/v1/validate", { body: encode(definition) }],
    queryFn: () => api.post("/v1/validate", { body: { definition } }),
    enabled: isWanted && !isReadOnly,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return data?.problems ?? NONE;
}
