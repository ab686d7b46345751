/** What runs, jobs and deliveries have in common. */
import { Text } from "@mantine/core";

import type { Schemas } from "@/api/types";
import { Copyable } from "@/ui/Copy";
import type { Filter } from "@/ui/Filters";
import { Related } from "@/ui/links";
import { Notice } from "@/ui/states";
import { Status } from "@/ui/Status";
import { exactTime } from "@/ui/Time";
import { inWords } from "@/ui/words";

type Execution = Schemas["RunSummary" | "JobSummary" | "DeliverySummary"];

const ENDS = ["FINISHED", "ERROR", "CANCELLED", "EXPIRED"];

export const hasEnded = ({ status }: Pick<Execution, "status">) => ENDS.includes(status);
export const hasFailed = ({ status }: Pick<Execution, "status">) =>
  status === "ERROR" || status === "EXPIRED";

export function byStatus(...beforeTheEnd: string[]): Filter {
  return { name: "status", label: "Status", input: [...beforeTheEnd, ...ENDS] };
}

export function StatusCell({
  status,
  error,
  why,
}: Pick<Execution, "status" | "error"> & { why?: string | null }) {
  return (
    <>
      <Status of={status} />{" "}
      <Text span size="xs" c="dimmed" title={error?.message}>
        {error?.message.slice(0, 200) ?? why}
      </Text>
    </>
  );
}

export function Failure({ error }: Pick<Execution, "error">) {
  return (
    error && (
      <Notice tone="red" title={inWords(error.code)}>
        {error.message}
      </Notice>
    )
  );
}

export function factsOf({
  id,
  cause,
  initiator,
  executor,
  createdAt,
  startedAt,
  finishedAt,
}: Execution) {
  return {
    ID: <Copyable label="id" text={id} />,
    Origin: <Related to={cause} />,
    Initiator: initiator,
    Executor: executor,
    Accepted: exactTime(createdAt),
    Started: startedAt && exactTime(startedAt),
    Ended: finishedAt && exactTime(finishedAt),
  };
}
