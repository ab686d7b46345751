import { Text } from "@mantine/core";
import { Bell } from "lucide-react";

import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import { IN_ROW } from "@/forms/FormAction";
import { asText } from "@/json/value";
import { Action } from "@/ui/Action";
import { To } from "@/ui/links";
import { List } from "@/ui/List";
import { Page } from "@/ui/Page";
import { Tag } from "@/ui/Status";
import { Time } from "@/ui/Time";

function pageOf({ incidentId, runId, jobIds }: Schemas["SystemMessage"]): string {
  if (incidentId) return `/incidents/${incidentId}`;
  return runId ? `/runs/${runId}` : `/jobs/${jobIds[0] ?? ""}`;
}

export function Messages() {
  return (
    <Page title="Messages" about="What Stepwell has to tell you.">
      <List
        route="/v1/me/messages"
        filters={[{ name: "unread", label: "Unread", input: "switch" }]}
        link={pageOf}
        columns={{
          Subject: ({ subject }) => subject,
          Message: ({ body }) => (
            <Text className="wraps" c="dimmed" lineClamp={3} style={{ whiteSpace: "pre-line" }}>
              {asText(body)}
            </Text>
          ),
          Sent: ({ createdAt, readAt }) => (
            <>
              <Time at={createdAt} /> {!readAt && <Tag tone="blue">New</Tag>}
            </>
          ),
        }}
        actions={({ id, readAt }) =>
          !readAt && (
            <Action
              {...IN_ROW}
              label="Mark as read"
              run={() => api.post("/v1/me/messages/{id}/read", { path: { id } })}
            />
          )
        }
        empty={{
          icon: Bell,
          title: "No messages",
          advice: (
            <>
              Administrators can turn on messages about failures under{" "}
              <To page="/preferences">Preferences</To>.
            </>
          ),
        }}
      />
    </Page>
  );
}
