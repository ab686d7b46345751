import { Stack } from "@mantine/core";
import { useEffect, useRef, useState } from "react";

import { api } from "@/api/client";
import { noticeNewSession } from "@/api/queries";
import type { Problem } from "@/api/types";
import { CodeEditor } from "@/code";
import { isObject, isSame, type JsonObject } from "@/json/value";
import { Notice, Problems } from "@/ui/states";

import { toYaml } from "./document";
import type { Draft } from "./useDraft";

const PAUSE_MS = 200;
const NO_OBJECT = 'A definition is keys and values, such as "kind" and "name".';

/** The same draft as text. The server reads it, so it means here what it means in a file. */
export function YamlView({ draft, problems }: { draft: Draft; problems: Problem[] }) {
  const { document, edit, setUnread } = draft;
  const [shown, setShown] = useState(() => ({ document, text: toYaml(document) }));
  const [notes, setNotes] = useState<string[]>([]);
  const latest = useRef<string>(undefined);
  if (!isSame(shown.document, document)) setShown({ document, text: toYaml(document) });

  /** Undefined if it cannot be read, or more was typed meanwhile. */
  async function read(text: string): Promise<JsonObject | undefined> {
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    if (text !== latest.current) return undefined;
    const { document: parsed, problems: found } = await api.post("/v1/read-yaml", {
      body: { text },
    });
    if (text !== latest.current) return undefined;
    const said = found.map(({ line, message }) => `Line ${line}: ${message}`);
    if (!isObject(parsed) || found.some(({ severity }) => severity === "error"))
      throw new Error(said.join("\n") || NO_OBJECT);
    setNotes(said);
    setShown({ document: parsed, text });
    edit(parsed, "yaml");
    setUnread(undefined);
    return parsed;
  }

  function onChange(text: string) {
    latest.current = text;
    setShown({ document, text });
    const attempt = () =>
      read(text).catch((error: unknown) => {
        noticeNewSession(error as Error);
        setNotes([(error as Error).message]);
        return undefined;
      });
    const first = attempt();
    // It may have failed only for an outage or an ended session, so saving tries again.
    setUnread({ read: async () => (await first) ?? attempt() });
  }

  useEffect(
    () => () => {
      latest.current = undefined;
      setUnread(undefined);
    },
    [setUnread],
  );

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
