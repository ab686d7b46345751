import { Group } from "@mantine/core";
import { KeyRound, Link2, Plus } from "lucide-react";
import { useState } from "react";

import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import type { KindPages } from "@/definitions/DefinitionPage";
import { nameOf } from "@/definitions/document";
import type { Draft } from "@/definitions/useDraft";
import { FormAction, IN_ROW } from "@/forms/FormAction";
import { objectOf, textField } from "@/forms/schema";
import { asList, asText, type JsonObject } from "@/json/value";
import { useRights } from "@/shell/session";
import { Action, announce } from "@/ui/Action";
import { Copyable } from "@/ui/Copy";
import { List } from "@/ui/List";
import { Card } from "@/ui/Page";
import { Notice } from "@/ui/states";
import { Tag } from "@/ui/Status";
import { Time } from "@/ui/Time";

export function Keys({ name }: { name: string }) {
  const { isInstanceAdmin } = useRights();
  const [created, setCreated] = useState<string>();
  const request = { path: { name } };
  return (
    <>
      {created && (
        <Notice tone="green" title="Copy the key now. It is not shown again.">
          <Copyable label="key" text={created} />
        </Notice>
      )}
      <List
        title="API keys"
        route="/v1/accounts/{name}/keys"
        request={request}
        tools={
          isInstanceAdmin && (
            <FormAction<Schemas["KeyRequest"]>
              label="New key"
              verb="Create"
              icon={Plus}
              schema={objectOf({
                description: textField("What it is for."),
                expiresAt: textField("Left empty, it never expires.", "local-time"),
              })}
              submit={async (body) =>
                setCreated((await api.post("/v1/accounts/{name}/keys", { ...request, body })).key)
              }
            />
          )
        }
        columns={{
          Key: ({ prefix }) => <code>{prefix}…</code>,
          Description: ({ description }) => asText(description),
          Created: ({ createdAt }) => <Time at={createdAt} />,
          Expires: ({ expiresAt, revokedAt }) =>
            revokedAt ? <Tag>Revoked</Tag> : expiresAt ? <Time at={expiresAt} /> : "Never",
        }}
        actions={({ id, revokedAt }) =>
          !revokedAt && (
            <Action
              {...IN_ROW}
              label="Revoke"
              confirm="The key stops working at once, for good."
              run={() => api.delete("/v1/accounts/{name}/keys/{id}", { path: { name, id } })}
            />
          )
        }
        empty={{
          icon: KeyRound,
          title: "No keys",
          advice: "An instance administrator creates them, for scripts and the command line.",
        }}
      />
    </>
  );
}

export function SetPassword({ name }: { name: string }) {
  const { isInstanceAdmin } = useRights();
  const password = textField("At least 12 characters. Other sessions end.", "password");
  const fields = {
    ...(!isInstanceAdmin && { currentPassword: textField(undefined, "password") }),
    password,
  };
  return (
    <FormAction<Schemas["PasswordRequest"]>
      label="Set a password"
      verb="Save"
      schema={objectOf(fields, Object.keys(fields))}
      submit={async (body) => {
        await api.put("/v1/accounts/{name}/password", { path: { name }, body });
        announce("The password is set.");
      }}
    />
  );
}

function SigningIn({ name }: { name: string }) {
  const [link, setLink] = useState<Schemas["SignInLink"]>();
  return (
    <Card title="Signing in">
      <Group gap={8}>
        <SetPassword name={name} />
        <Action
          label="Make a one-time link"
          icon={Link2}
          run={() =>
            api.post("/v1/accounts/{name}/sign-in-links", { path: { name } }).then(setLink)
          }
        />
      </Group>
      {link && (
        <Notice tone="green" title={`Whoever opens this signs in as ${name}, once.`}>
          <Copyable label="link" text={link.url} />
          <br />
          It expires <Time at={link.expiresAt} />.
        </Notice>
      )}
    </Card>
  );
}

function Credentials({ draft: { stored, original } }: { draft: Draft }) {
  const { isInstanceAdmin } = useRights();
  if (!stored || !isInstanceAdmin) return null;
  return (
    <>
      {original.kind === "User" && <SigningIn name={nameOf(stored)} />}
      <Keys name={nameOf(stored)} />
    </>
  );
}

function Roles({ roles, disabled }: JsonObject) {
  if (disabled) return <Tag tone="red">Disabled</Tag>;
  return asList(roles)
    .map(asText)
    .map((role) => <Tag key={role}>{role}</Tag>);
}

export const users: KindPages = {
  plural: "users",
  columns: { "E-mail": ({ email }) => asText(email), Roles },
  Aside: Credentials,
};

export const serviceAccounts: KindPages = {
  plural: "service-accounts",
  columns: { Roles },
  Aside: Credentials,
};
