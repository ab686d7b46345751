import { Group, Stack } from "@mantine/core";
import { Radio, RotateCw, Send } from "lucide-react";
import { useNavigate } from "react-router";

import { api } from "@/api/client";
import { useGet } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { pageOf } from "@/definitions/kinds";
import { FormAction, PRIMARY } from "@/forms/FormAction";
import { objectOf, textField } from "@/forms/schema";
import { JsonField } from "@/forms/code";
import { JsonView } from "@/json/JsonView";
import { PayloadView } from "@/json/LargeValue";
import { preview } from "@/json/preview";
import { useRights } from "@/shell/session";
import { Action } from "@/ui/Action";
import { usePathPart } from "@/ui/address";
import { Id, Related, To } from "@/ui/links";
import { List } from "@/ui/List";
import { Card, Columns, Facts, Page } from "@/ui/Page";
import { Rows } from "@/ui/Rows";
import { Empty, Loaded } from "@/ui/states";
import { Status, Tag } from "@/ui/Status";
import { exactTime, Time } from "@/ui/Time";
import { shortId } from "@/ui/words";

import { Outcome } from "./timers";

export function EventHistory() {
  const navigate = useNavigate();
  const publish = useRights().may("write", "event-type") && (
    <FormAction<Schemas["EventRequest"]>
      label="Publish an event"
      verb="Publish"
      icon={Send}
      button={PRIMARY}
      about="This one is real: every subscription that it passes starts its target."
      schema={objectOf(
        { type: textField("`CUSTOM_` and a name."), message: {}, metadata: { type: "object" } },
        ["type"],
      )}
      hints={{ message: { widget: JsonField } }}
      initial={{ type: "CUSTOM_", message: {} }}
      submit={async (body) =>
        navigate(`/event-history/${(await api.post("/v1/events", { body })).id}`)
      }
    />
  );
  return (
    <Page title="Event history" about="Every event, and what it started." actions={publish}>
      <List
        route="/v1/event-history"
        filters={[
          { name: "type", label: "Type" },
          { name: "metadata", label: "Metadata, as key=value" },
          { name: "since", label: "Since", input: "time" },
        ]}
        link={({ id }) => `/event-history/${id}`}
        columns={{
          Event: ({ id }) => <code>{shortId(id)}</code>,
          Type: ({ type, replayOf }) => (
            <>
              <code>{type}</code> {replayOf && <Tag>Replay</Tag>}
            </>
          ),
          Status: ({ status }) => <Status of={status} />,
          Message: ({ message, messageOmitted }) =>
            messageOmitted ? "Too large for a list" : <code>{preview(message, 50)}</code>,
          Origin: ({ cause }) => <Related to={cause} />,
          Published: ({ createdAt }) => <Time at={createdAt} />,
        }}
        empty={{
          icon: Radio,
          title: "No events yet",
          advice: "Publish one, or upload a file: Stepwell publishes its own events too.",
        }}
      />
    </Page>
  );
}

export function EventPage() {
  const query = useGet("/v1/event-history/{id}", { path: { id: usePathPart("id") } });
  return <Loaded query={query}>{(event) => <Entry {...event} />}</Loaded>;
}

function Entry({ id, type, status, targets, replays, replayOf, ...event }: Schemas["EventView"]) {
  const navigate = useNavigate();
  async function replay(only?: string[]) {
    const again = await api.post("/v1/event-history/{id}/replay", {
      path: { id },
      query: { only },
    });
    await navigate(`/event-history/${again.id}`);
  }
  const mayReplay = useRights().may("write", "event-type", type);
  return (
    <Page
      title={type}
      parent={{ label: "Event history", to: "/event-history" }}
      badges={<Status of={status} />}
      actions={
        mayReplay && (
          <Action
            label="Replay"
            icon={RotateCw}
            confirm="It goes through the subscriptions as they are now, and their targets start again."
            run={() => replay()}
          />
        )
      }
    >
      <Card title="Fan-out" isFlush>
        {targets.length ? (
          <Rows
            rows={targets}
            columns={{
              Subscription: ({ subscription }) => (
                <To page={pageOf("events", subscription)}>{subscription}</To>
              ),
              Target: ({ target }) => target,
              Status: (target) => <Status of={target.status} />,
              Outcome,
            }}
            actions={(target) =>
              mayReplay &&
              target.status === "ERROR" && (
                <Action
                  label="Replay for this one"
                  size="compact-sm"
                  run={() => replay([target.subscription])}
                />
              )
            }
          />
        ) : (
          <Empty
            title="Nothing has heard it"
            advice="Subscribe to this type under Events, and then replay it."
          />
        )}
      </Card>
      <Columns>
        <Card title="Details">
          <Facts
            of={{
              ID: <code>{id}</code>,
              Published: exactTime(event.createdAt),
              Initiator: event.initiator,
              Origin: <Related to={event.cause} />,
              "Replay of": replayOf && <Id page="event-history" id={replayOf} />,
              Replays: replays.length > 0 && (
                <Group gap={8}>
                  {replays.map((each) => (
                    <Id key={each} page="event-history" id={each} />
                  ))}
                </Group>
              ),
            }}
          />
        </Card>
        <Stack>
          <Card title="Message">
            <PayloadView value={event.message} omitted={event.omitted?.message} />
          </Card>
          <Card title="Metadata">
            <JsonView value={event.metadata} />
          </Card>
        </Stack>
      </Columns>
    </Page>
  );
}
