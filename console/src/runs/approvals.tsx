import { Group, Stack } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Check, UserCheck, X } from "lucide-react";

import { api } from "@/api/client";
import { gettingAll } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { FormAction, PRIMARY } from "@/forms/FormAction";
import { objectOf, textField } from "@/forms/schema";
import { LongText } from "@/json/JsonView";
import { asText } from "@/json/value";
import { useRights, useSession } from "@/shell/session";
import { Id } from "@/ui/links";
import { List } from "@/ui/List";
import { Page } from "@/ui/Page";
import { Notice } from "@/ui/states";
import { Time } from "@/ui/Time";

import type { Run } from "./records";

type Approval = Schemas["ApprovalView"];

function Decide({ id, message, approvers, status }: Approval) {
  const { account } = useSession();
  if (status !== "WAITING" || !approvers.includes(account.name)) return null;
  const form = { about: asText(message), schema: objectOf({ comment: textField() }) };
  return (
    <>
      <FormAction<Schemas["Decision"]>
        {...form}
        label="Reject"
        icon={X}
        submit={(body) => api.post("/v1/approvals/{id}/reject", { path: { id }, body })}
      />
      <FormAction<Schemas["Decision"]>
        {...form}
        label="Approve"
        icon={Check}
        button={PRIMARY}
        submit={(body) => api.post("/v1/approvals/{id}/approve", { path: { id }, body })}
      />
    </>
  );
}

export function Approvals() {
  const seesRuns = useRights().lists("automation");
  return (
    <Page title="Approvals" about="Runs that wait for a decision.">
      <List
        route="/v1/approvals"
        columns={{
          Question: ({ message, step }) => (
            <span className="wraps">
              <LongText text={asText(message) || step} />
            </span>
          ),
          From: ({ automation, runId }) => (
            <>
              {automation} {seesRuns && <Id page="runs" id={runId} />}
            </>
          ),
          Approvers: ({ approvers }) => approvers.join(", "),
          Asked: ({ createdAt }) => <Time at={createdAt} />,
          Expires: ({ expiresAt }) => (expiresAt ? <Time at={expiresAt} /> : "Never"),
        }}
        actions={(approval) => <Decide {...approval} />}
        empty={{
          icon: UserCheck,
          title: "Nothing waits for a decision",
          advice: "When an approval step names you, its question appears here.",
        }}
      />
    </Page>
  );
}

/** The questions that one run is waiting on. */
export function RunApprovals({ run }: { run: Run }) {
  const { data = [] } = useQuery({ ...gettingAll("/v1/approvals"), enabled: !run.finishedAt });
  return data
    .filter(({ runId }) => runId === run.id && !run.finishedAt)
    .map((approval) => (
      <Notice
        key={approval.id}
        tone="amber"
        title={`"${approval.step}" waits for ${approval.approvers.join(" or ")}`}
      >
        <Stack gap={8}>
          <span>
            <LongText text={asText(approval.message)} />
          </span>
          <Group gap={8}>
            <Decide {...approval} />
          </Group>
        </Stack>
      </Notice>
    ));
}
