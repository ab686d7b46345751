import { skipToken, useQuery } from "@tanstack/react-query";

import type { Schemas } from "@/api/types";
import { getPayload, type Omitted } from "@/json/LargeValue";
import { asList, asObject, type Json } from "@/json/value";
import type { Recorded } from "@/runs/records";

/** Two items are enough to tell a list from a lone item, whose keys are read with no index. */
const MOST = { items: 2, keysOrCharacters: 150, levels: 5, largeMembers: 3 };

/** The start of an omitted value, with the shape of the whole. */
async function startOf({ url, preview }: Omitted, levels = MOST.levels): Promise<Json> {
  const limit = preview.startsWith("[") ? MOST.items : MOST.keysOrCharacters;
  const page = (await getPayload(url, { limit })) as Schemas["PayloadPage"];
  if (page.type !== "list" && page.type !== "object") return page.value;
  const members = new Map(
    Object.entries(page.type === "list" ? asList(page.value) : asObject(page.value)),
  );
  for (const [at, [key, large]] of Object.entries(page.omitted ?? {}).entries()) {
    const isFollowed = levels > 1 && at < MOST.largeMembers;
    members.set(key, isFollowed ? await startOf(large, levels - 1) : `${large.preview}…`);
  }
  if (page.type === "object") return Object.fromEntries(members);
  // A page also ends for its size, and the list must not then look like a lone item.
  const isCutShort = page.nextOffset !== null && members.size < MOST.items;
  return [...members.values(), ...(isCutShort ? ["…"] : [])];
}

/** The run with the start of its input and outputs in place of those that it omits. */
export function useSamples(recorded: Recorded | undefined, isWanted: boolean) {
  const steps = Object.entries(recorded?.steps ?? {});
  const omitted = [recorded?.run.omitted?.input, ...steps.map(([, step]) => step?.omitted?.output)];
  const large = omitted.filter((each) => !!each);
  const { data } = useQuery({
    queryKey: ["samples", large.map(({ url, size }) => [url, size])],
    queryFn:
      isWanted && large.length
        ? () => Promise.all(large.map(async (each) => [each.url, await startOf(each)] as const))
        : skipToken,
    staleTime: Infinity,
  });
  if (!recorded || !data) return recorded;
  const starts = new Map(data);
  const sample = (inline: Json, of?: Omitted) => starts.get(of?.url ?? "") ?? inline;
  const { run } = recorded;
  return {
    ...recorded,
    run: { ...run, input: sample(run.input, run.omitted?.input) },
    steps: Object.fromEntries(
      steps.map(([address, step]) => [
        address,
        step && { ...step, output: sample(step.output, step.omitted?.output) },
      ]),
    ),
  };
}
