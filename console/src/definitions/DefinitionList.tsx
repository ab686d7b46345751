import { Button, Text } from "@mantine/core";
import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";

import { api } from "@/api/client";
import { IN_ROW } from "@/forms/FormAction";
import { asText, type JsonObject } from "@/json/value";
import { useRights } from "@/shell/session";
import { Action } from "@/ui/Action";
import { useParameter } from "@/ui/address";
import { DELETED } from "@/ui/Filters";
import { List } from "@/ui/List";
import { Page } from "@/ui/Page";
import type { Cells } from "@/ui/Rows";
import { Time } from "@/ui/Time";

import { documentOf, nameOf, type Stored } from "./document";
import { KINDS, nounOf, pageOf, type Plural } from "./kinds";

interface Props {
  plural: Plural;
  columns?: Cells<JsonObject>;
  /** In place of the button that opens a blank form. */
  creator?: ReactNode;
}

export function DefinitionList({ plural, columns = {}, creator }: Props) {
  const { name: kind, title, icon, about } = KINDS[plural];
  const { creates, may } = useRights();
  const [isOfDeleted] = useParameter("deleted");
  const create =
    creates(kind) &&
    (creator ?? (
      <Button component={Link} to={`/new/${plural}`} leftSection={<Plus size={15} />}>
        New {nounOf(plural)}
      </Button>
    ));
  const own = Object.entries(columns).map(
    ([heading, cell]) => [heading, (stored: Stored) => cell(documentOf(stored))] as const,
  );
  const restore = (name: string) =>
    may("write", kind, name) && (
      <Action
        {...IN_ROW}
        label="Restore"
        done={`Restored ${name}.`}
        run={() => api.post(`/v1/${plural}/{name}/restore`, { path: { name } })}
      />
    );
  return (
    <Page title={title} about={about} actions={create}>
      <List
        route={`/v1/${plural}`}
        filters={[DELETED]}
        link={isOfDeleted ? undefined : (stored) => pageOf(plural, nameOf(stored))}
        columns={{
          Name: nameOf,
          ...Object.fromEntries(own),
          Description: (stored) => (
            <Text span c="dimmed">
              {asText(documentOf(stored).description)}
            </Text>
          ),
          Owner: (stored) => asText(documentOf(stored).owner),
          Changed: ({ updatedAt }) => <Time at={updatedAt} />,
        }}
        actions={isOfDeleted ? (stored) => restore(nameOf(stored)) : undefined}
        empty={{
          icon,
          title: `No ${title.toLowerCase()} yet`,
          advice: create
            ? "Create one here, or apply a file with stepwell apply."
            : "Those that you may see will appear here. An administrator can grant you more.",
          children: create,
        }}
      />
    </Page>
  );
}
