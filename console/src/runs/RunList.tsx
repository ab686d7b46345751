import { Activity } from "lucide-react";

import { Related } from "@/ui/links";
import { List } from "@/ui/List";
import { Page } from "@/ui/Page";
import { Tag } from "@/ui/Status";
import { Time } from "@/ui/Time";
import { count, shortId, took } from "@/ui/words";

import { byStatus, StatusCell } from "./executions";

const STATUS = byStatus("PENDING", "PROCESSING", "WAITING");

/** All runs, or those of one automation or agent. */
const WAITS_FOR = { concurrency: "Waits for its bucket", share: "Waits for its share" };

export function RunList({ of }: { of?: { automation: string } | { agent: string } }) {
  return (
    <List<"/v1/runs">
      route="/v1/runs"
      request={{ query: of }}
      filters={of ? [STATUS] : [{ name: "automation", label: "Automation" }, STATUS]}
      link={({ id }) => `/runs/${id}`}
      columns={{
        Run: ({ id }) => <code>{shortId(id)}</code>,
        ...(!of && { Of: ({ automation, agent }) => automation ?? `Agent ${agent ?? ""}` }),
        Status: (run) => <StatusCell {...run} why={run.waitReason && WAITS_FOR[run.waitReason]} />,
        Warnings: ({ warningCount }) =>
          warningCount > 0 && <Tag tone="amber">{count(warningCount, "warning")}</Tag>,
        Origin: ({ cause }) => <Related to={cause} />,
        Initiator: ({ initiator }) => initiator,
        Accepted: ({ createdAt }) => <Time at={createdAt} />,
        Took: took,
      }}
      empty={{
        icon: Activity,
        title: "No runs yet",
        advice: "Open an automation and choose Test run, or wait for its trigger.",
      }}
    />
  );
}

export function Runs() {
  return (
    <Page title="Runs" about="Every run of an automation or an agent, newest first.">
      <RunList />
    </Page>
  );
}
