import { KeyRound, Plus, RefreshCw } from "lucide-react";

import { api } from "@/api/client";
import { gettingAll, queries } from "@/api/queries";
import { FormAction, IN_ROW, PRIMARY } from "@/forms/FormAction";
import { objectOf, textField } from "@/forms/schema";
import { ProseField } from "@/forms/texts";
import { useRights, useSession } from "@/shell/session";
import { Action, announce } from "@/ui/Action";
import { List } from "@/ui/List";
import { Page } from "@/ui/Page";
import { Time } from "@/ui/Time";
import { count } from "@/ui/words";

interface Secret {
  name: string;
  value: string;
}

/** A password input would drop the line breaks of a key in PEM form. */
const VALUE = {
  schema: { value: textField("It is encrypted, and never shown again.") },
  hints: { value: { widget: ProseField } },
};

/** As from a file or a terminal, the line break that ends a pasted value is no part of it. */
const set = ({ name, value }: Secret) =>
  api.put("/v1/secrets/{name}", { path: { name }, body: { value: value.replace(/\r?\n$/, "") } });

async function create(secret: Secret) {
  const name = secret.name.trim();
  const all = await queries.query(gettingAll("/v1/secrets"));
  if (all.some((each) => each.name === name))
    throw new Error(`There is already a secret "${name}". Choose Replace in its row to change it.`);
  await set({ ...secret, name });
}

async function rotate() {
  const { reencrypted, remaining } = await api.post("/v1/encryption/rotate");
  announce(`Encrypted ${count(reencrypted, "value")} anew, and ${remaining} remain.`);
}

export function Secrets() {
  const { creates, may, isInstanceAdmin } = useRights();
  const { account } = useSession();
  return (
    <Page
      title="Secrets"
      about="Values that steps, code and connections use by name, and that history never shows."
      actions={
        <>
          {isInstanceAdmin && (
            <Action
              label="Encrypt anew"
              icon={RefreshCw}
              confirm="Everything is encrypted with the first of the instance's keys. Do this after adding one."
              run={rotate}
            />
          )}
          {creates("secret") && (
            <FormAction
              label="New secret"
              verb="Save"
              icon={Plus}
              button={PRIMARY}
              schema={objectOf({ name: textField(), ...VALUE.schema }, ["name", "value"])}
              hints={VALUE.hints}
              submit={create}
            />
          )}
        </>
      }
    >
      <List
        route="/v1/secrets"
        columns={{
          Name: ({ name }) => <code>{name}</code>,
          Owner: ({ owner }) => owner,
          Changed: ({ updatedAt }) => <Time at={updatedAt} />,
        }}
        actions={({ name, owner }) =>
          (may("write", "secret", name) || owner === account.name) && (
            <>
              <FormAction<Secret>
                label="Replace"
                button={IN_ROW}
                about={`A new value for ${name}.`}
                schema={objectOf(VALUE.schema, ["value"])}
                hints={VALUE.hints}
                submit={({ value }) => set({ name, value })}
              />
              <Action
                {...IN_ROW}
                label="Delete"
                confirm={`Whatever uses ${name} will fail.`}
                run={() => api.delete("/v1/secrets/{name}", { path: { name } })}
              />
            </>
          )
        }
        empty={{
          icon: KeyRound,
          title: "No secrets yet",
          advice: "Add one, and use it in a step as {{secrets.NAME}}.",
        }}
      />
    </Page>
  );
}
