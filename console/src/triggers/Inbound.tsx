import { Group } from "@mantine/core";
import { KeyRound, RadioTower, RotateCcw } from "lucide-react";

import { api } from "@/api/client";
import type { Saved } from "@/definitions/DefinitionPage";
import { asText } from "@/json/value";
import { Action } from "@/ui/Action";
import { Copy, Copyable } from "@/ui/Copy";
import { List } from "@/ui/List";
import { Facts } from "@/ui/Page";
import { Notice } from "@/ui/states";
import { Tag } from "@/ui/Status";
import { Time } from "@/ui/Time";
import { inWords } from "@/ui/words";

/** The address of a webhook or an app trigger, and what can be done with it. */
export function Hook({ name, stored: { hook } }: Saved) {
  if (!hook) return null;
  const request = { path: { name } };
  const isCapturing = hook.capturingUntil && Date.parse(hook.capturingUntil) > Date.now();
  return (
    <>
      <Facts
        of={{
          Address: <Copyable label="address" text={hook.url} />,
          "X-Stepwell-Key": (
            <span className="copyable">
              •••••••••••• <Copy label="Copy the key" text={() => hook.key} />
            </span>
          ),
          "Last poll": hook.polledAt && <Time at={hook.polledAt} />,
          Cursor: asText(hook.cursor),
        }}
      />
      {hook.error && <Notice tone="red">{asText(hook.error)}</Notice>}
      {isCapturing && (
        <Notice tone="blue" title="Listening">
          The next event within ten minutes becomes the demo data. It runs as usual.
        </Notice>
      )}
      <Group gap={8}>
        <Action
          label="Capture a test event"
          icon={RadioTower}
          run={() => api.post("/v1/automations/{name}/hook/capture", request)}
        />
        <Action
          label="Change the key"
          icon={KeyRound}
          confirm="The old key stops working at once."
          done="The key has changed."
          run={() => api.post("/v1/automations/{name}/hook/rotate", request)}
        />
        {hook.polledAt && (
          <Action
            label="Reset the cursor"
            icon={RotateCcw}
            confirm="It forgets where it was, and what it has seen."
            run={() => api.post("/v1/automations/{name}/hook/reset", request)}
          />
        )}
      </Group>
    </>
  );
}

export function Dropped({ name }: Saved) {
  return (
    <List
      title="Deliveries that made no run"
      route="/v1/automations/{name}/hook/dropped"
      request={{ path: { name } }}
      columns={{
        Received: ({ at }) => <Time at={at} />,
        Stage: ({ stage }) => <Tag tone="amber">{inWords(stage)}</Tag>,
        Event: ({ event }) => asText(event),
        Reason: ({ reason }) => <span className="wraps">{asText(reason)}</span>,
      }}
      empty={{
        title: "Nothing was dropped",
        advice: "If an event that you expect starts no run, look here for the reason.",
      }}
    />
  );
}
