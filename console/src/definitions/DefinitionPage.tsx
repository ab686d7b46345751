import { Fieldset, Stack } from "@mantine/core";
import type { ComponentType, ReactNode } from "react";

import { Fields } from "@/forms/Fields";
import { FormScope } from "@/forms/FormScope";
import type { JsonObject } from "@/json/value";
import type { Cells } from "@/ui/Rows";
import { Card, Columns, type Tab } from "@/ui/Page";
import { Problems } from "@/ui/states";

import { nameOf, type Stored } from "./document";
import { DraftPage } from "./DraftPage";
import { KINDS, type Plural } from "./kinds";
import { useModel } from "./models";
import { Opened } from "./Opened";
import type { Draft } from "./useDraft";
import { useProblems } from "./useProblems";

export interface Saved {
  name: string;
  stored: Stored;
}

/** What one kind's pages have beyond the list and the form that every kind has. */
export interface KindPages {
  plural: Plural;
  blank?: JsonObject;
  columns?: Cells<JsonObject>;
  /** Beside the form. It follows the draft as it is typed. */
  Aside?: ComponentType<{ draft: Draft }>;
  Actions?: ComponentType<Saved>;
  /** By label. */
  tabs?: Record<string, ComponentType<Saved>>;
  /** Whether its first own tab matters more than its form. */
  opensOnContent?: boolean;
}

const GENERAL = ["name", "description", "owner"];
const UNSHOWN = ["kind", "version", "sourceFile"];

export function DefinitionPage(pages: KindPages) {
  return (
    <Opened plural={pages.plural} blank={pages.blank}>
      {(draft) => <Editor {...pages} draft={draft} />}
    </Opened>
  );
}

export function tabsOf(tabs: KindPages["tabs"] = {}, stored: Stored | undefined): Tab[] {
  if (!stored) return [];
  return Object.entries(tabs).map(([label, Content]) => ({
    name: label.toLowerCase().replaceAll(" ", "-"),
    label,
    content: <Content name={nameOf(stored)} stored={stored} />,
  }));
}

function Editor({ draft, Aside, Actions, tabs, opensOnContent }: KindPages & { draft: Draft }) {
  const { stored, saving } = draft;
  // A form that is still being filled in for the first time is not yet wrong.
  const problems = useProblems(draft, !!stored || saving.submittedAt > 0);
  const form = {
    name: "settings",
    label: "Settings",
    content: (
      <FormScope problems={problems}>
        <Problems problems={problems.filter(({ severity }) => severity === "warning")} />
        <Form draft={draft}>{Aside && <Aside draft={draft} />}</Form>
      </FormScope>
    ),
  };
  const own = tabsOf(tabs, stored);
  return (
    <DraftPage
      draft={draft}
      problems={problems}
      before={opensOnContent ? [...own, form] : [form]}
      after={opensOnContent ? [] : own}
      actions={stored && Actions && <Actions name={nameOf(stored)} stored={stored} />}
    />
  );
}

function Form({ draft, children }: { draft: Draft; children: ReactNode }) {
  const schema = useModel(KINDS[draft.plural].model);
  const fields = {
    schema,
    path: [],
    value: draft.document,
    onChange: (changed: JsonObject) => draft.edit(changed, "form"),
  };
  return (
    <Columns>
      <Fieldset variant="unstyled" disabled={draft.isReadOnly}>
        <Card>
          {!draft.stored && <Fields {...fields} only={["name"]} />}
          <Fields {...fields} except={[...GENERAL, ...UNSHOWN]} />
          <Fields {...fields} only={["description", "owner"]} />
        </Card>
      </Fieldset>
      <Stack>{children}</Stack>
    </Columns>
  );
}
