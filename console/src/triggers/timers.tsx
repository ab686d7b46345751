/** Operating a schedule, whether it stands alone or is an automation's trigger. */
import { History, Pause, Play, Zap } from "lucide-react";

import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import type { Saved } from "@/definitions/DefinitionPage";
import { documentOf } from "@/definitions/document";
import { FormAction } from "@/forms/FormAction";
import { objectOf, textField } from "@/forms/schema";
import { modeOf } from "@/graph/types";
import { useRights } from "@/shell/session";
import { Action, announce, complain } from "@/ui/Action";
import { Related } from "@/ui/links";
import { List } from "@/ui/List";
import { Status } from "@/ui/Status";
import { exactTime } from "@/ui/Time";
import { count, inWords } from "@/ui/words";

function useTimer({ name, stored }: Saved) {
  const isSchedule = documentOf(stored).kind === "Schedule";
  return {
    route: isSchedule ? "/v1/schedules/{name}" : "/v1/automations/{name}/schedule",
    mayOperate: useRights().may("run", isSchedule ? "schedule" : "automation", name),
    path: { name },
  } as const;
}

/** A firing that starts nothing is no refusal: its reason is in the answer. */
function report(firings: Schemas["FiringView"][], done: string): void {
  const idle = firings.filter(({ status }) => status !== "STARTED" && status !== "WAITING");
  const which = firings.length > 1 ? `${idle.length} of ${count(firings.length, "firing")}` : "It";
  if (idle[0]) complain({ message: `${which} started nothing. ${idle[0].reason ?? ""}` });
  else announce(done);
}

export function TimerActions(props: Saved) {
  const { route, path, mayOperate } = useTimer(props);
  if (!mayOperate) return null;
  // A trigger that polls can be paused, but has no firings.
  const { trigger } = documentOf(props.stored);
  const polls = !!trigger && !modeOf(trigger)?.hasFirings;
  const fire = async () => report([await api.post(`${route}/trigger`, { path })], "It has fired.");
  return (
    <>
      {props.stored.schedule?.paused ? (
        <Action label="Resume" icon={Play} run={() => api.post(`${route}/resume`, { path })} />
      ) : (
        <Action label="Pause" icon={Pause} run={() => api.post(`${route}/pause`, { path })} />
      )}
      {!polls && <Action label="Trigger now" icon={Zap} run={fire} />}
    </>
  );
}

export function Firings(props: Saved) {
  const { route, path, mayOperate } = useTimer(props);
  const time = textField(undefined, "local-time");
  async function backfill(body: Schemas["BackfillRequest"]) {
    const { items } = await api.post(`${route}/backfill`, { path, body });
    if (!items.length) throw new Error("The schedule has no time in that range.");
    report(items, `The range is covered: ${count(items.length, "firing")}.`);
  }
  return (
    <List
      title="Firings"
      route={`${route}/firings`}
      request={{ path }}
      tools={
        mayOperate && (
          <FormAction<Schemas["BackfillRequest"]>
            label="Backfill"
            icon={History}
            about="Fires each past time in the range for which nothing was started."
            schema={objectOf({ start: time, end: time }, ["start", "end"])}
            submit={backfill}
          />
        )
      }
      columns={{
        For: ({ nominalTime }) => exactTime(nominalTime),
        Origin: ({ origin }) => inWords(origin),
        Status: ({ status }) => <Status of={status} />,
        Outcome: Outcome,
      }}
      empty={{
        title: "It has not fired yet",
        advice: "Wait for its next time, or trigger it now.",
      }}
    />
  );
}

/** What a firing or an event started, or why it did not. */
export function Outcome({ started, reason }: Pick<Schemas["FiringView"], "started" | "reason">) {
  return started ? <Related to={started} /> : <span className="wraps">{reason}</span>;
}
