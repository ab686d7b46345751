import { useQuery } from "@tanstack/react-query";

import { getting } from "@/api/queries";
import { nameOf, type Stored } from "@/definitions/document";
import { useRecords } from "@/runs/records";
import { useParameter } from "@/ui/address";

/** The run that previews come from: the one that the address names, or else the latest. */
export function useSampleRun(stored: Stored | undefined) {
  const [named, setNamed] = useParameter("run");
  const latest = useQuery({
    ...getting("/v1/runs", { query: { automation: stored && nameOf(stored), limit: 1 } }),
    enabled: !!stored && !named,
  });
  const { data } = useRecords(named ?? latest.data?.items[0]?.id);
  return { recorded: data, isShown: !!named, hide: () => setNamed(null) };
}
