import { Ban, RotateCw, Send, Trash2, Undo2, Webhook } from "lucide-react";
import { useNavigate } from "react-router";

import { api } from "@/api/client";
import { useGet } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { pickerOf } from "@/definitions/pickers";
import { FormAction, PRIMARY } from "@/forms/FormAction";
import { objectOf, textField } from "@/forms/schema";
import { JsonField } from "@/forms/code";
import { JsonView } from "@/json/JsonView";
import { PayloadView } from "@/json/LargeValue";
import { asObject, asText } from "@/json/value";
import { byStatus, factsOf, Failure, hasEnded, StatusCell } from "@/runs/executions";
import { useRights } from "@/shell/session";
import { Action } from "@/ui/Action";
import { usePathPart } from "@/ui/address";
import { DELETED } from "@/ui/Filters";
import { Related, TemporalLink } from "@/ui/links";
import { List } from "@/ui/List";
import { Card, Columns, Facts, Page } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/states";
import { Status, Tag } from "@/ui/Status";
import { exactTime, Time } from "@/ui/Time";
import { duration, shortId } from "@/ui/words";

const REQUEST = objectOf(
  {
    url: textField(),
    method: { enum: ["POST", "PUT", "PATCH", "DELETE", "GET"], default: "POST" },
    headers: { type: "object", additionalProperties: textField() },
    body: {},
    maxRetries: { type: "integer", description: "0 never retries, and -1 keeps trying." },
    signingSecret: textField("The name of the secret to sign it with."),
    maskDetails: {
      type: "array",
      items: textField(),
      description: "Paths to hide in history, such as `body.iban`.",
    },
  },
  ["url"],
);
const HINTS = { body: { widget: JsonField }, signingSecret: { widget: pickerOf("secrets") } };

export function Webhooks() {
  const navigate = useNavigate();
  const send = useRights().may("write", "webhook") && (
    <FormAction<Schemas["WebhookRequest"]>
      label="Send a webhook"
      verb="Send"
      icon={Send}
      button={PRIMARY}
      schema={REQUEST}
      hints={HINTS}
      submit={async (body) =>
        navigate(`/webhooks/${(await api.post("/v1/webhooks", { body })).id}`)
      }
    />
  );
  return (
    <Page
      title="Webhooks"
      about="Requests that Stepwell delivers to other services, with each attempt."
      actions={send}
    >
      <List
        route="/v1/webhooks"
        filters={[
          { name: "host", label: "Host" },
          byStatus("SCHEDULED", "PENDING", "PROCESSING"),
          DELETED,
        ]}
        link={({ id }) => `/webhooks/${id}`}
        columns={{
          Delivery: ({ id }) => <code>{shortId(id)}</code>,
          Request: ({ method, url }) => `${method} ${url}`,
          Status: (delivery) => (
            <StatusCell {...delivery} why={delivery.waitReason && "Waits for its share"} />
          ),
          Attempts: ({ attemptCount }) => attemptCount,
          Origin: ({ cause }) => <Related to={cause} />,
          Accepted: ({ createdAt }) => <Time at={createdAt} />,
        }}
        empty={{
          icon: Webhook,
          title: "No deliveries yet",
          advice: "Send one here, or from a step, a job, a schedule or an event.",
        }}
      />
    </Page>
  );
}

export function WebhookPage() {
  const query = useGet("/v1/webhooks/{id}", { path: { id: usePathPart("id") } });
  return <Loaded query={query}>{(delivery) => <Delivery {...delivery} />}</Loaded>;
}

function Delivery(delivery: Schemas["DeliveryView"]) {
  const { id, method, url, attempts, maxRetries, nextAttemptAt, deletedAt } = delivery;
  const navigate = useNavigate();
  const request = { path: { id } };
  const resend = async () =>
    navigate(`/webhooks/${(await api.post("/v1/webhooks/{id}/resend", request)).id}`);
  const mayAct = useRights().may("write", "webhook", URL.parse(url)?.hostname);
  return (
    <Page
      title={shortId(id)}
      parent={{ label: "Webhooks", to: "/webhooks" }}
      badges={
        <>
          <Status of={delivery.status} />
          {deletedAt && <Tag>Deleted</Tag>}
        </>
      }
      actions={
        <>
          <TemporalLink workflowId={delivery.workflowId} />
          {mayAct && deletedAt && (
            <Action
              label="Restore"
              icon={Undo2}
              run={() => api.post("/v1/webhooks/{id}/restore", request)}
            />
          )}
          {mayAct && !deletedAt && (
            <Action
              label="Delete"
              icon={Trash2}
              run={() => api.delete("/v1/webhooks/{id}", request)}
            />
          )}
          {mayAct && !hasEnded(delivery) && (
            <Action
              label="Cancel"
              icon={Ban}
              run={() => api.post("/v1/webhooks/{id}/cancel", request)}
            />
          )}
          {mayAct && hasEnded(delivery) && <Action label="Resend" icon={RotateCw} run={resend} />}
        </>
      }
    >
      <Failure error={delivery.error} />
      <Columns>
        <Card title="Details">
          <Facts
            of={{
              To: `${method} ${url}`,
              ...factsOf(delivery),
              "Retries allowed": maxRetries < 0 ? "Any number" : maxRetries,
              "Next attempt": nextAttemptAt && exactTime(nextAttemptAt),
              "Message ID": <code>{delivery.messageId}</code>,
            }}
          />
        </Card>
        <Card title="Request">
          <PayloadView
            value={delivery.request}
            omitted={delivery.omitted?.request}
            empty="It is not kept."
          />
        </Card>
      </Columns>
      {attempts.toReversed().map(({ number, startedAt, seconds, response, error }) => (
        <Card
          key={number}
          title={`Attempt ${number}`}
          actions={
            <Tag tone={error ? "red" : "green"}>
              {asText(asObject(response).status) || "No answer"}
            </Tag>
          }
        >
          <Facts
            of={{
              Started: exactTime(startedAt),
              Took: duration(seconds),
              Error: error?.message,
              Response: response && <JsonView value={response} />,
            }}
          />
        </Card>
      ))}
      {!attempts.length && (
        <Empty title="No attempt has ended yet" advice="Each will appear here." />
      )}
    </Page>
  );
}
