import { api } from "@/api/client";
import { useGet } from "@/api/queries";
import type { Saved } from "@/definitions/DefinitionPage";
import { preview } from "@/json/preview";
import { useRights } from "@/shell/session";
import { Action } from "@/ui/Action";
import { Id } from "@/ui/links";
import { List } from "@/ui/List";
import { Time } from "@/ui/Time";
import { count } from "@/ui/words";

const BACKLOG = "/v1/automations/{name}/backlog";

export function Backlog({ name }: Saved) {
  const request = { path: { name } };
  const counts = Object.values(
    useGet(BACKLOG, { ...request, query: { limit: 1 } }).data?.waiting ?? {},
  );
  const total = counts.reduce((sum, each) => sum + each, 0);
  const mayClear = useRights().may("write", "automation", name) && total > 0;
  return (
    <List
      title={`${count(total, "item")} for the next runs`}
      route={BACKLOG}
      request={request}
      tools={
        mayClear && (
          <Action
            label="Clear the backlog"
            confirm="These items will never be run."
            run={() => api.delete(BACKLOG, request)}
          />
        )
      }
      columns={{
        Step: ({ step }) => step,
        Item: ({ item }) => <code>{preview(item)}</code>,
        "Left by": ({ runId }) => <Id page="runs" id={runId} />,
        Since: ({ createdAt }) => <Time at={createdAt} />,
      }}
      empty={{
        title: "No item is waiting",
        advice: "Items beyond a for each step's Max items wait here for the next run.",
      }}
    />
  );
}
