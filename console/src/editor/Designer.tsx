import { Button, Group, Stack, Text, Textarea } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { Sparkles } from "lucide-react";
import { useState } from "react";

import { api } from "@/api/client";
import { merge } from "@/definitions/merge";
import type { Draft } from "@/definitions/useDraft";
import { readBody } from "@/graph/body";
import { asList, asObject, asText, without } from "@/json/value";
import { hasEnded } from "@/runs/executions";
import { Action, announce } from "@/ui/Action";
import { Id } from "@/ui/links";
import { Notice, Refusal } from "@/ui/states";

import classes from "./editor.module.css";

const WAIT = { wait: 30 };

/** An agent drafts or changes the automation. That is one unsaved edit, like any other. */
export function Designer({ draft }: { draft: Draft }) {
  const [description, setDescription] = useState("");
  const [id, setId] = useState<string>();
  const { mutate, isPending, data, error } = useMutation({
    async mutationFn() {
      const asked = draft.document;
      let design = await api.post("/v1/designs", { body: { description, automation: asked } });
      const path = { id: design.id };
      setId(design.id);
      while (!hasEnded(design)) design = await api.get("/v1/designs/{id}", { path, query: WAIT });
      if (design.error) throw new Error(design.error.message);
      if (design.definition) {
        // What was edited meanwhile stays, unless the designer changed the same thing.
        const designed = without(asObject(design.definition), ["version"]);
        draft.edit((now) => merge(asked, now, designed) ?? designed);
        announce("The designer's draft is on the canvas. Undo takes it back.");
      }
      return design;
    },
    onSettled: () => setId(undefined),
  });
  const isBlank = !readBody(draft.document).length;
  return (
    <Stack className={classes.designer} gap={8}>
      <Textarea
        label={isBlank ? "Or describe it, and have it drafted" : "Describe a change"}
        placeholder={
          isBlank
            ? "When an order is over 1,000, ask for approval and then tell the sales team."
            : "Also save each order to the database."
        }
        autosize
        minRows={3}
        maxRows={10}
        value={description}
        onChange={({ target }) => setDescription(target.value)}
      />
      <Group gap={8}>
        <Button
          leftSection={<Sparkles size={15} />}
          variant="default"
          disabled={!description.trim()}
          loading={isPending}
          onClick={() => mutate()}
        >
          Ask the designer
        </Button>
        {id && (
          <Action label="Stop" run={() => api.post("/v1/runs/{id}/cancel", { path: { id } })} />
        )}
        <Text size="xs" c="dimmed">
          {id ? <Id page="runs" id={id} /> : "Nothing is saved or run."}
        </Text>
      </Group>
      <Refusal error={error} />
      {data?.definition && (
        <Notice tone="violet" title="It is on the canvas. Undo takes it back.">
          {[data.notes, ...asList(data.warnings)].map(asText).join("\n")}
        </Notice>
      )}
    </Stack>
  );
}
