import { Button, Group, Pill, Select } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { GitCommitVertical } from "lucide-react";

import { api } from "@/api/client";
import { getting, gettingAll } from "@/api/queries";
import type { Schemas } from "@/api/types";
import { Diff } from "@/code";
import { nameOf, type Stored, toYaml } from "@/definitions/document";
import type { Draft } from "@/definitions/useDraft";
import { FormAction, IN_ROW } from "@/forms/FormAction";
import { objectOf, textField } from "@/forms/schema";
import { asObject, asText, type JsonObject, without } from "@/json/value";
import { Action, complain } from "@/ui/Action";
import { useParameter } from "@/ui/address";
import { List } from "@/ui/List";
import { Card } from "@/ui/Page";
import { Loaded, Notice, Problems } from "@/ui/states";
import { Tag } from "@/ui/Status";
import { Time } from "@/ui/Time";

const VERSIONS = "/v1/automations/{name}/versions";
const ALIAS = textField("A name that can be moved to another version later, such as `live`.");

interface Props {
  draft: Draft;
  stored: Stored;
}

export function Versions({ draft, stored }: Props) {
  const name = nameOf(stored);
  const [compared, compare] = useParameter("version");
  const mayEdit = !draft.isReadOnly;

  async function saveVersion(given: Schemas["NewVersion"]) {
    const { version } = draft.isDirty ? await draft.saving.mutateAsync({}) : stored;
    await api.post(VERSIONS, { path: { name }, body: { ...given, version } });
  }
  async function restore(number: number) {
    const path = { name, which: String(number) };
    draft.rebase(
      await api.post(`${VERSIONS}/{which}/restore`, { path, body: { version: stored.version } }),
    );
  }
  const unalias = (alias: string) =>
    api.delete(`${VERSIONS}/aliases/{alias}`, { path: { name, alias } }).catch(complain);

  return (
    <>
      <List
        title="Saved versions"
        route={VERSIONS}
        request={{ path: { name } }}
        tools={
          mayEdit && (
            <FormAction
              label="Save a version"
              icon={GitCommitVertical}
              about="A snapshot of the draft, which never changes."
              schema={objectOf({ note: textField(), alias: ALIAS })}
              submit={saveVersion}
            />
          )
        }
        columns={{
          Version: ({ number, isActive }) => (
            <>
              {number} {isActive && <Tag tone="green">Active</Tag>}
            </>
          ),
          Aliases: ({ aliases }) => (
            <Group gap={4}>
              {aliases.map((alias) => (
                <Pill
                  key={alias}
                  withRemoveButton={mayEdit}
                  onRemove={() => void unalias(alias)}
                  removeButtonProps={{
                    "aria-label": `Remove the alias ${alias}`,
                    "aria-hidden": false,
                    tabIndex: 0,
                  }}
                >
                  {alias}
                </Pill>
              ))}
            </Group>
          ),
          Note: ({ note }) => asText(note),
          By: ({ savedBy }) => savedBy,
          Saved: ({ createdAt }) => <Time at={createdAt} />,
        }}
        actions={({ number }) => (
          <>
            <Button {...IN_ROW} variant="default" onClick={() => compare(String(number))}>
              Compare
            </Button>
            {mayEdit && (
              <>
                <FormAction<{ alias: string }>
                  label="Set an alias"
                  button={IN_ROW}
                  schema={objectOf({ alias: ALIAS }, ["alias"])}
                  submit={({ alias }) =>
                    api.put(`${VERSIONS}/aliases/{alias}`, {
                      path: { name, alias },
                      body: { to: number },
                    })
                  }
                />
                <Action
                  {...IN_ROW}
                  label="Restore"
                  confirm={`Version ${number} replaces the draft. No version is deleted.`}
                  done={`The draft is now version ${number}.`}
                  run={() => restore(number)}
                />
              </>
            )}
          </>
        )}
        empty={{
          icon: GitCommitVertical,
          title: "No versions yet",
          advice:
            "Save one before a large change, or to keep triggers on it while you edit the draft.",
        }}
      />
      {compared && <Comparison name={name} which={compared} draft={draft.document} />}
    </>
  );
}

function Comparison({ name, which, draft }: { name: string; which: string; draft: JsonObject }) {
  const [against, setAgainst] = useParameter("against");
  const before = useQuery(getting(`${VERSIONS}/{which}`, { path: { name, which } }));
  const after = useQuery({
    ...getting(`${VERSIONS}/{which}`, { path: { name, which: against ?? "" } }),
    enabled: !!against,
  });
  const validation = useQuery(
    getting(`${VERSIONS}/{which}/validation`, { path: { name, which } }),
  ).data;
  const all = useQuery(gettingAll(VERSIONS, { path: { name } })).data ?? [];
  // Positions and these two are no part of what a version does.
  const text = (document: JsonObject) =>
    toYaml(without(document, ["layout", "owner", "activeVersion"]));
  const other = after.data
    ? { label: `Version ${after.data.number}`, text: text(asObject(after.data.definition)) }
    : { label: "The draft", text: text(draft) };
  const choices = [
    { value: "", label: "With the draft" },
    ...all.map(({ number }) => ({ value: String(number), label: `With version ${number}` })),
  ];
  return (
    <Card
      title="Comparison"
      actions={
        <Select
          size="xs"
          aria-label="Compare with"
          data={choices}
          value={against ?? ""}
          onChange={setAgainst}
        />
      }
    >
      {validation?.isValid && (
        <Notice tone="green">
          Version {which} is valid with the agents, tools and databases that exist now.
        </Notice>
      )}
      <Problems problems={validation?.problems ?? []} />
      <Loaded query={before}>
        {({ definition }) => (
          <Diff
            language="yaml"
            before={{ label: `Version ${which}`, text: text(asObject(definition)) }}
            after={other}
          />
        )}
      </Loaded>
    </Card>
  );
}
