import { Text } from "@mantine/core";
import { CircleCheck, Siren } from "lucide-react";

import { api } from "@/api/client";
import { useGet } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { KINDS } from "@/definitions/kinds";
import { Prose } from "@/forms/labelling";
import { useRights } from "@/shell/session";
import { Action } from "@/ui/Action";
import { usePathPart } from "@/ui/address";
import { To } from "@/ui/links";
import { List } from "@/ui/List";
import { Card, Facts, Page } from "@/ui/Page";
import { Rows, type RowsProps } from "@/ui/Rows";
import { Loaded, Notice } from "@/ui/states";
import { Tag } from "@/ui/Status";
import { exactTime, Time } from "@/ui/Time";
import { inWords } from "@/ui/words";

type Incident = Schemas["IncidentView"];

const CAUSES_WITH_DROPS: Incident["cause"][] = ["signing_secret", "signature", "filter", "held"];

const TABLE: Omit<RowsProps<Incident>, "rows"> = {
  link: ({ id }) => `/incidents/${id}`,
  columns: {
    Name: ({ name }) => name,
    What: ({ summary }) => summary,
    State: (incident) => <State {...incident} />,
    "Latest error": ({ error }) => (
      <Text className="wraps" size="xs" c="dimmed" lineClamp={2}>
        <Prose text={error.message} />
      </Text>
    ),
    Times: ({ count }) => count.toLocaleString(),
    Since: ({ openedAt }) => <Time at={openedAt} />,
  },
};

function State({ resolvedAt, needsOperator }: Incident) {
  if (resolvedAt) return <Tag tone="green">Resolved</Tag>;
  return <Tag tone="red">{needsOperator ? "Needs you" : "Open"}</Tag>;
}

/** The overview's card, which is there only while something is open. */
export function OpenIncidents({ rows, total }: { rows: Incident[]; total: number }) {
  if (!total) return null;
  return (
    <Card
      title="Open incidents"
      actions={<To page="/incidents?open=true">See all {total.toLocaleString()}</To>}
      isFlush
    >
      <Rows {...TABLE} rows={rows} />
    </Card>
  );
}

export function Incidents() {
  return (
    <Page title="Incidents" about="What has failed with nobody watching, and since when.">
      <List
        {...TABLE}
        route="/v1/incidents"
        filters={[{ name: "open", label: "Only open", input: "switch" }]}
        empty={{
          icon: Siren,
          title: "No incidents",
          advice: "A failing poll, schedule, subscription or destination would appear here.",
        }}
      />
    </Page>
  );
}

export function IncidentPage() {
  const query = useGet("/v1/incidents/{id}", { path: { id: usePathPart("id") } });
  return <Loaded query={query}>{(incident) => <Details {...incident} />}</Loaded>;
}

function Details(incident: Incident) {
  const { id, kind, name, error, resolvedAt, resolvedBy } = incident;
  const rights = useRights();
  const subject = subjectOf(incident);
  const mayResolve = subject ? rights.may("write", subject.right, name) : rights.isAdmin;
  const hasDrops = CAUSES_WITH_DROPS.includes(incident.cause);
  return (
    <Page
      title={incident.summary}
      parent={{ label: "Incidents", to: "/incidents" }}
      badges={<State {...incident} />}
      actions={
        mayResolve &&
        !resolvedAt && (
          <Action
            label="Resolve"
            icon={CircleCheck}
            run={() => api.post("/v1/incidents/{id}/resolve", { path: { id } })}
          />
        )
      }
    >
      <Notice tone="red" title={inWords(error.code)}>
        <Prose text={error.message} />
      </Notice>
      <Card title="Details">
        <Facts
          of={{
            [kind]: subject ? <To page={subject.page}>{name}</To> : name,
            Drops: subject && hasDrops && (
              <To page={`${subject.page}?tab=dropped`}>See what was dropped</To>
            ),
            Began: exactTime(incident.openedAt),
            Latest: exactTime(incident.lastAt),
            Times: incident.count.toLocaleString(),
            [resolvedAt ? "Resolved" : "Ends"]: resolvedAt
              ? `${exactTime(resolvedAt)}, by ${resolvedBy ?? "itself"}`
              : incident.ending,
          }}
        />
      </Card>
    </Page>
  );
}

/** Where its subject is shown, and the kind that rights to it go by. A repair has neither. */
function subjectOf({ kind, name }: Incident) {
  if (kind === "Webhook")
    return { page: `/webhooks?host=${encodeURIComponent(name)}`, right: "webhook" };
  const found = Object.entries(KINDS).find(([, { model }]) => model === kind);
  return found && { page: `/${found[0]}/${name}`, right: found[1].name };
}
