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
  /** The keys that the form begins with, and those that it has in a second column. */
  first?: string[];
  beside?: string[];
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

function Editor(props: KindPages & { draft: Draft }) {
  const { draft, Actions, tabs, opensOnContent } = props;
  const { stored, saving } = draft;
  // A form that is still being filled in for the first time is not yet wrong.
  const problems = useProblems(draft, !!stored || saving.submittedAt > 0);
  const form = {
    name: "settings",
    label: "Settings",
    content: (
      <FormScope problems={problems}>
        <Problems problems={problems.filter(({ severity }) => severity === "warning")} />
        <Form {...props} />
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

function Form({ draft, first = [], beside = [], Aside }: KindPages & { draft: Draft }) {
  const fields = {
    schema: useModel(KINDS[draft.plural].model),
    path: [],
    value: draft.document,
    onChange: (changed: JsonObject) => draft.edit(changed, "form"),
  };
  const leading = draft.stored ? first : ["name", ...first];
  const card = (content: ReactNode) => (
    <Fieldset variant="unstyled" disabled={draft.isReadOnly} maw={860} miw={0}>
      <Card>{content}</Card>
    </Fieldset>
  );
  const main = card(
    <>
      {leading.length > 0 && <Fields {...fields} only={leading} />}
      <Fields {...fields} except={[...GENERAL, ...UNSHOWN, ...first, ...beside]} />
      <Fields {...fields} only={["description", "owner"]} />
    </>,
  );
  if (!Aside && !beside.length) return main;
  return (
    <Columns>
      {main}
      <Stack>
        {beside.length > 0 && card(<Fields {...fields} only={beside} />)}
        {Aside && <Aside draft={draft} />}
      </Stack>
    </Columns>
  );
}
