import { Stack } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { useEffect, useRef, useState } from "react";

import { api } from "@/api/client";
import type { Problem } from "@/api/types";
import { CodeEditor } from "@/code";
import { isObject, isSame } from "@/json/value";
import { Notice, Problems } from "@/ui/states";

import { toYaml } from "./document";
import type { Draft } from "./useDraft";

/** The same draft as text. The server reads it, so it means here what it means in a file. */
export function YamlView({ draft, problems }: { draft: Draft; problems: Problem[] }) {
  const { document, edit, setHasUnreadText } = draft;
  const [shown, setShown] = useState(() => ({ document, text: toYaml(document) }));
  const [notes, setNotes] = useState<string[]>([]);
  const latest = useRef<string>(undefined);
  if (!isSame(shown.document, document)) setShown({ document, text: toYaml(document) });

  async function read(text: string) {
    const answer = await api.post("/v1/read-yaml", { body: { text } });
    if (text !== latest.current) return;
    const found = answer.problems.map(({ line, message }) => `Line ${line}: ${message}`);
    if (
      !isObject(answer.document) ||
      answer.problems.some(({ severity }) => severity === "error")
    ) {
      setNotes(
        found.length ? found : ['A definition is keys and values, such as "kind" and "name".'],
      );
      return;
    }
    setNotes(found);
    setShown({ document: answer.document, text });
    edit(answer.document, "yaml");
    setHasUnreadText(false);
  }
  const readSoon = useDebouncedCallback((text: string) => {
    read(text).catch((error: unknown) => setNotes([(error as Error).message]));
  }, 200);

  function onChange(text: string) {
    latest.current = text;
    setShown({ document, text });
    setHasUnreadText(true);
    readSoon(text);
  }

  useEffect(() => () => setHasUnreadText(false), [setHasUnreadText]);

  return (
    <Stack h="100%" gap={0}>
      <CodeEditor
        fills
        label="Definition as YAML"
        language="yaml"
        text={shown.text}
        onChange={draft.isReadOnly ? undefined : onChange}
      />
      {(notes.length > 0 || problems.length > 0) && (
        <Stack p="sm" gap={8} mah="30%" style={{ overflow: "auto" }} tabIndex={0}>
          {notes.length > 0 && (
            <Notice tone={draft.hasUnreadText ? "red" : "amber"}>{notes.join("\n")}</Notice>
          )}
          {!draft.hasUnreadText && <Problems problems={problems} />}
        </Stack>
      )}
    </Stack>
  );
}
