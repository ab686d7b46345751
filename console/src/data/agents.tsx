import { SegmentedControl } from "@mantine/core";
import { Coins, Play } from "lucide-react";
import { useNavigate } from "react-router";

import { api } from "@/api/client";
import type { KindPages, Saved } from "@/definitions/DefinitionPage";
import { documentOf } from "@/definitions/document";
import { FormAction } from "@/forms/FormAction";
import { objectOf, textField } from "@/forms/schema";
import { ProseField } from "@/forms/texts";
import { asList, asText } from "@/json/value";
import { RunList } from "@/runs/RunList";
import { useRights } from "@/shell/session";
import { useParameter, usePathPart } from "@/ui/address";
import { Id } from "@/ui/links";
import { List } from "@/ui/List";
import { Page } from "@/ui/Page";
import { Tag } from "@/ui/Status";
import { Time } from "@/ui/Time";
import { inWords } from "@/ui/words";

function RunAgent({ name, stored }: Saved) {
  const navigate = useNavigate();
  if (!useRights().may("run", "agent", name) && !documentOf(stored).shared) return null;
  return (
    <FormAction
      label="Run"
      icon={Play}
      about="It acts as you, and you are billed."
      schema={objectOf({ prompt: textField() }, ["prompt"])}
      hints={{ prompt: { widget: ProseField } }}
      submit={async (input) =>
        navigate(
          `/runs/${(await api.post("/v1/agents/{name}/runs", { path: { name }, body: { input } })).id}?step=agent`,
        )
      }
    />
  );
}

export const agents: KindPages = {
  plural: "agents",
  columns: {
    Model: ({ model }) => <code>{asText(model)}</code>,
    Tools: ({ tools }) => asList(tools).length,
  },
  first: ["model", "instructions"],
  beside: ["tools", "limits"],
  Actions: RunAgent,
  tabs: { Runs: ({ name }) => <RunList of={{ agent: name }} /> },
};

const GROUPINGS = ["day", "account", "automation", "agent", "model"] as const;
const DOLLARS = new Intl.NumberFormat("en-US", {
  style: "currency",
  currency: "USD",
  maximumFractionDigits: 6,
});
const NOTHING_BILLED = {
  icon: Coins,
  title: "Nothing is billed yet",
  advice: "Only the answers of models cost credits. Run an agent, and they appear here.",
};

const inCredits = (credits: number) =>
  `${credits.toLocaleString()} (${DOLLARS.format(credits / 1e6)})`;

const BILLED = {
  "Tokens in": ({ inputTokens }: { inputTokens: number }) => inputTokens.toLocaleString(),
  "Tokens out": ({ outputTokens }: { outputTokens: number }) => outputTokens.toLocaleString(),
  Credits: ({ credits }: { credits: number }) => inCredits(credits),
};

export function Credits() {
  const [wanted, setBy] = useParameter("by");
  const by = GROUPINGS.find((each) => each === wanted) ?? "day";
  return (
    <Page title="Credits" about="What models have cost. A credit is a millionth of a US dollar.">
      <List
        title="Balances"
        route="/v1/credits"
        link={({ account }) => `/credits/${account}`}
        columns={{
          Account: ({ account }) => account,
          Budget: ({ budget, per }) =>
            budget === null
              ? "None"
              : `${inCredits(budget)} ${per === "ever" ? "in all" : `a ${per}`}`,
          Spent: ({ spent }) => inCredits(spent),
          Left: ({ balance }) =>
            balance !== null && (balance > 0 ? inCredits(balance) : <Tag tone="red">Spent</Tag>),
          "Spent ever": ({ spentEver }) => inCredits(spentEver),
        }}
        empty={NOTHING_BILLED}
      />
      <List
        title="Usage"
        route="/v1/usage"
        request={{ query: { by } }}
        tools={
          <SegmentedControl
            size="xs"
            aria-label="Group by"
            data={GROUPINGS.map((value) => ({ value, label: inWords(value) }))}
            value={by}
            onChange={setBy}
          />
        }
        columns={{
          [inWords(by)]: ({ key }) => key,
          Requests: ({ requests }) => requests.toLocaleString(),
          ...BILLED,
        }}
        empty={NOTHING_BILLED}
      />
    </Page>
  );
}

export function Ledger() {
  const name = usePathPart("name");
  return (
    <Page title={name} parent={{ label: "Credits", to: "/credits" }}>
      <List
        route="/v1/credits/{name}/entries"
        request={{ path: { name } }}
        columns={{
          Billed: ({ createdAt }) => <Time at={createdAt} />,
          Run: ({ runId }) => <Id page="runs" id={runId} />,
          Step: ({ step }) => step,
          Agent: ({ agent }) => agent,
          Model: ({ model }) => model,
          ...BILLED,
        }}
        empty={NOTHING_BILLED}
      />
    </Page>
  );
}
