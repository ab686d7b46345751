import { Button, Fieldset, MultiSelect, Stack, Tabs, Text, TextInput } from "@mantine/core";
import { Copy, Trash2 } from "lucide-react";
import { use, useState } from "react";

import { SidePanel } from "@/canvas/Workbench";
import type { Draft } from "@/definitions/useDraft";
import { FormContext, isUnder, useMistake } from "@/forms/context";
import { Fields } from "@/forms/Fields";
import { FormScope } from "@/forms/FormScope";
import type { Models, Schema } from "@/forms/schema";
import { addressIn, type Located, readLink, splitAddress, START, writeLink } from "@/graph/body";
import { branchesOf } from "@/graph/branches";
import { lookOfStep } from "@/graph/catalogue";
import {
  addStep,
  freeId,
  mayFollow,
  moveLast,
  removeStep,
  setLinks,
  updateStep,
} from "@/graph/edits";
import { idMistake, renameStep } from "@/graph/renaming";
import { stepType } from "@/graph/types";
import { type Json, type JsonObject, without } from "@/json/value";
import type { StepRecord } from "@/runs/records";
import { StepRecordView } from "@/runs/StepRecordView";
import { IconButton } from "@/ui/IconButton";
import { Empty, Problems } from "@/ui/states";

import classes from "./editor.module.css";

/** Keys that the canvas or the heading edit, or that only a file can have. */
const ELSEWHERE = ["id", "type", "after", "steps", "sourceFile"];
const ADVANCED = ["description", "onError", "retry", "timeout", "onInterrupt", "join"];

interface Props {
  draft: Draft;
  located: Located;
  select: (address: string | null) => void;
  /** It was just added, and its name is the first thing to type. */
  isNew?: boolean;
}

function schemaOfType(models: Models, type: Json | undefined): Schema {
  const [model, schema] =
    Object.entries(models).find(
      ([, { properties }]) => properties?.after && properties.type?.const === type,
    ) ?? [];
  return { ...schema, model };
}

export function StepInspector({
  record,
  opensOnRun,
  ...props
}: Props & { record?: StepRecord; opensOnRun: boolean }) {
  const { draft, located, select } = props;
  const { address, id, step } = located;
  const look = lookOfStep(step);

  function duplicate() {
    const [holder] = splitAddress(address);
    const copy = freeId(draft.document, id);
    const slot = { holder, after: located.after.at(-1) ?? { source: START } };
    draft.edit((now) => {
      const added = addStep(now, slot, { id: copy, ...without(step, ["id", "after"]) });
      return setLinks(added, addressIn(holder, copy), located.after);
    });
    select(addressIn(holder, copy));
  }

  return (
    <SidePanel
      look={look}
      heading={
        <>
          <Name {...props} />
          <Text size="xs" c="dimmed">
            {look.label}
          </Text>
        </>
      }
      tools={
        !draft.isReadOnly && (
          <>
            <IconButton label="Duplicate the step" icon={Copy} onClick={duplicate} />
            <IconButton
              label="Delete the step"
              icon={Trash2}
              onClick={() => draft.edit((now) => removeStep(now, address))}
            />
          </>
        )
      }
    >
      <Tabs defaultValue={opensOnRun ? "run" : "settings"} keepMounted={false} mt={-12}>
        <Tabs.List mb="md">
          <Tabs.Tab value="settings">Settings</Tabs.Tab>
          <Tabs.Tab value="run">Last run</Tabs.Tab>
        </Tabs.List>
        <Tabs.Panel value="settings">
          <Fieldset variant="unstyled" disabled={draft.isReadOnly} miw={0}>
            <Settings {...props} />
          </Fieldset>
        </Tabs.Panel>
        <Tabs.Panel value="run">
          {record ? (
            <StepRecordView record={record} />
          ) : (
            <Empty
              title="It has not run yet"
              advice="Choose Test run to see what goes in and what comes out."
            />
          )}
        </Tabs.Panel>
      </Tabs>
    </SidePanel>
  );
}

/** The id changes on Enter or on leaving the field, since every reference changes with it. */
function Name({ draft, located: { id, address }, select, isNew }: Props) {
  const [text, setText] = useState(id);
  const mistake = text === id ? undefined : idMistake(draft.document, address, text);
  function commit() {
    if (mistake || text === id) return;
    draft.edit((now) => renameStep(now, address, text));
    select(addressIn(splitAddress(address)[0], text));
  }
  return (
    <TextInput
      className={classes.name}
      aria-label="Step name"
      readOnly={draft.isReadOnly}
      autoFocus={isNew}
      onFocus={({ target }) => target.select()}
      value={text}
      error={mistake}
      onChange={({ target }) => setText(target.value)}
      onBlur={commit}
      onKeyDown={({ key }) => key === "Enter" && commit()}
    />
  );
}

function Settings({ draft, located }: Props) {
  const { address, path, step, id, body } = located;
  const { models, problems } = use(FormContext);
  const schema = schemaOfType(models, step.type);
  const fields = {
    schema,
    path,
    value: step,
    onChange: (changed: JsonObject) =>
      draft.edit((now) => updateStep(now, address, changed), address),
  };
  // A timeout that is a branch, and no failure, is one of the step's main settings.
  const isTimed = stepType(step.type)?.branching.names.includes("timeout");
  const advanced = ADVANCED.filter((key) => key !== "timeout" || !isTimed);
  // A field shows its own errors. The rest have no other place.
  const general = problems.filter(({ location, severity }) => {
    const key = String(location[path.length]);
    const hasField =
      key in (schema.properties ?? {}) && (key === "after" || !ELSEWHERE.includes(key));
    const isInBody = key === "steps" && location.length > path.length + 1;
    return isUnder(location, path) && !isInBody && (!hasField || severity === "warning");
  });
  const [isOpen] = useState(() => advanced.some((key) => key !== "description" && key in step));
  return (
    <Stack>
      <Problems problems={general.map((problem) => ({ ...problem, location: [] }))} />
      <Fields {...fields} except={[...ELSEWHERE, ...advanced]} />
      <RunsAfter draft={draft} located={located} />
      {address.includes("/") && body.at(-1)?.id !== id && (
        <Button variant="default" onClick={() => draft.edit((now) => moveLast(now, address))}>
          Use its output as that of {splitAddress(address)[0]}
        </Button>
      )}
      <details className={classes.advanced} open={isOpen}>
        <summary>Errors, retries and more</summary>
        <FormScope variables={[]}>
          <Fields {...fields} only={advanced} />
        </FormScope>
      </details>
    </Stack>
  );
}

/** The step's links, for those who would rather pick than drag. */
function RunsAfter({ draft, located: { address, path, id, after, body } }: Omit<Props, "select">) {
  const [isOpen, setOpen] = useState(false);
  const [holder] = splitAddress(address);
  const links = after.map(writeLink);
  const others = isOpen ? body.filter((each) => mayFollow(body, id, each.id)) : [];
  const options = others.flatMap((each) => [
    each.id,
    ...branchesOf(each.step).map((branch) => `${each.id}.${branch}`),
  ]);
  function change(chosen: string[]) {
    const wasWaiting = links.join() === START && chosen.length > 1;
    draft.edit((now) => setLinks(now, address, chosen.slice(Number(wasWaiting)).map(readLink)));
  }
  return (
    <MultiSelect
      label="Runs after"
      searchable
      data={[...new Set([START, ...options, ...links])].map((value) => ({
        value,
        label: value === START && holder ? `The start of ${holder}` : value,
      }))}
      value={links}
      error={useMistake([...path, "after"])}
      onDropdownOpen={() => setOpen(true)}
      onDropdownClose={() => setOpen(false)}
      onChange={change}
    />
  );
}
