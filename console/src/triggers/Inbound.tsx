import { Group } from "@mantine/core";
import { KeyRound, Play, RadioTower, RotateCcw, Trash2 } from "lucide-react";

import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import type { Saved } from "@/definitions/DefinitionPage";
import { asText } from "@/json/value";
import { useRights } from "@/shell/session";
import { Action, announce, complain } from "@/ui/Action";
import { useParameter } from "@/ui/address";
import { Copy, Copyable } from "@/ui/Copy";
import { Id } from "@/ui/links";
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

const STAGES = [
  "signature",
  "body",
  "event",
  "filter",
  "duplicate",
  "start",
  "poll",
  "held",
] as const;

type Drop = Schemas["DropView"];

function isKept({ status }: Drop): boolean {
  return status === "KEPT" || status === "HELD";
}

/** After a replay: itself if it stays, or else those of its items that became drops. */
function droppedAgain(drop: Drop): number {
  return isKept(drop) ? 1 : drop.droppedAgain;
}

/** What made no run, and the way to put it through the trigger again. */
export function Dropped({ name }: Saved) {
  const rights = useRights();
  const [mayReplay, mayDiscard] = [
    rights.may("run", "automation", name),
    rights.may("write", "automation", name),
  ];
  const [chosen] = useParameter("stage");
  const stage = STAGES.find((each) => each === chosen);
  const scope = stage ? `All that is kept from the stage “${stage}”` : "All that is kept";

  async function actOnAll(action: "replay" | "discard"): Promise<Drop[]> {
    const drops: Drop[] = [];
    let cursor: number | undefined;
    do {
      const page = await api.post(`/v1/automations/{name}/hook/dropped/${action}`, {
        path: { name },
        query: { stage, cursor },
      });
      drops.push(...page.items);
      cursor = page.nextCursor ? Number(page.nextCursor) : undefined;
    } while (cursor);
    return drops;
  }

  async function replayAll() {
    const drops = await actOnAll("replay");
    const runs = drops.flatMap(({ runIds }) => runIds).length;
    const again = drops.reduce((sum, drop) => sum + droppedAgain(drop), 0);
    announce(`Runs started: ${runs}. Dropped again: ${again}.`);
  }

  async function replay(id: string) {
    const request = { path: { name, id } };
    const drop = await api.post("/v1/automations/{name}/hook/dropped/{id}/replay", request);
    if (droppedAgain(drop)) complain({ message: `It was dropped again. ${asText(drop.reason)}` });
  }

  return (
    <List
      title="Deliveries and items that made no run"
      route="/v1/automations/{name}/hook/dropped"
      request={{ path: { name } }}
      filters={[
        { name: "stage", label: "Stage", input: STAGES },
        { name: "kept", label: "Only those that can be replayed", input: "switch" },
      ]}
      tools={
        <Group gap={8}>
          {mayReplay && (
            <Action
              label="Replay all"
              icon={Play}
              confirm={`${scope} goes through the trigger as it is saved now, and what passes runs.`}
              run={replayAll}
            />
          )}
          {mayDiscard && (
            <Action
              label="Discard all"
              icon={Trash2}
              confirm={`${scope} is given up, and can never run.`}
              run={() => actOnAll("discard")}
            />
          )}
        </Group>
      }
      columns={{
        Received: ({ at }) => <Time at={at} />,
        "Provider’s ID": ({ providerId }) => <span className="wraps">{asText(providerId)}</span>,
        Stage: ({ stage }) => <Tag tone="amber">{inWords(stage)}</Tag>,
        Event: ({ event }) => asText(event),
        Reason: ({ reason }) => <span className="wraps">{asText(reason)}</span>,
        Status: ({ status, runIds }) => (
          <Group gap={8}>
            {inWords(status)}
            {runIds.slice(0, 3).map((id) => (
              <Id key={id} page="runs" id={id} />
            ))}
          </Group>
        ),
      }}
      actions={(drop) =>
        isKept(drop) && (
          <>
            {mayReplay && <Action label="Replay" size="compact-sm" run={() => replay(drop.id)} />}
            {mayDiscard && (
              <Action
                label="Discard"
                size="compact-sm"
                confirm="It is given up, and can never run."
                run={() =>
                  api.post("/v1/automations/{name}/hook/dropped/{id}/discard", {
                    path: { name, id: drop.id },
                  })
                }
              />
            )}
          </>
        )
      }
      empty={{
        title: "Nothing was dropped",
        advice: "If an event that you expect starts no run, look here for the reason.",
      }}
    />
  );
}
