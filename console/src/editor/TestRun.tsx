import { Play } from "lucide-react";

import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import { nameOf } from "@/definitions/document";
import type { Draft } from "@/definitions/useDraft";
import { FormAction } from "@/forms/FormAction";
import { objectOf } from "@/forms/schema";
import { JsonField } from "@/forms/code";
import { asList, asText } from "@/json/value";
import { useRights } from "@/shell/session";
import { useSetParameters } from "@/ui/address";

import { type DemoData, withDemoData } from "./useDemoData";

const INPUT = { description: "An object is one item, and a list is the items." };
const KEEP = { type: "boolean" };

/** Runs the draft for real, with the demo data or any other input, and shows it on the canvas. */
export function TestRun({ draft, demo }: { draft: Draft; demo: DemoData }) {
  const { stored, isDirty, isReadOnly } = draft;
  const setParameters = useSetParameters();
  if (!useRights().may("run", "automation", asText(draft.document.name)) && stored) return null;
  const mustSave = isDirty || !stored;

  async function start({ input, keep }: Schemas["RunRequest"] & { keep?: boolean }) {
    const document = keep && input ? withDemoData(draft.document, input) : draft.document;
    draft.edit(document);
    const saved =
      !stored || isDirty || document !== draft.document
        ? await draft.saving.mutateAsync({ document })
        : stored;
    const body = { input, version: isReadOnly ? undefined : "draft" };
    const run = await api.post("/v1/automations/{name}/runs", {
      path: { name: nameOf(saved) },
      body,
    });
    setParameters({ run: run.id, tab: null });
  }

  return (
    <FormAction
      label="Test run"
      verb={mustSave ? "Save and run" : "Run"}
      icon={Play}
      button={{ disabled: draft.hasUnreadText }}
      about="Its steps have their real effects."
      schema={objectOf({ input: INPUT, ...(!isReadOnly && { keep: KEEP }) })}
      hints={{ input: { widget: JsonField }, keep: { label: "Keep this input as the demo data" } }}
      initial={{
        input: demo.value ?? {},
        keep: demo.isProposed && !isReadOnly && Object.keys(asList(demo.value)[0] ?? {}).length > 0,
      }}
      submit={start}
    />
  );
}
