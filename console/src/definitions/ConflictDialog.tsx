import { Button, Group, Modal, Stack, Text } from "@mantine/core";
import { Download } from "lucide-react";
import type { ReactNode } from "react";

import { api } from "@/api/client";
import { Diff } from "@/code";
import { Action } from "@/ui/Action";
import { download } from "@/ui/download";
import { Time } from "@/ui/Time";

import { documentOf, nameOf, type Stored, toYaml } from "./document";
import { merge } from "./merge";
import type { Draft } from "./useDraft";

/** Someone else saved first. Whichever way out is taken, the other side can be had back. */
export function ConflictDialog({ draft, latest }: { draft: Draft; latest: Stored }) {
  const [name, mine, theirs] = [nameOf(latest), draft.document, documentOf(latest)];
  const merged = merge(draft.original, mine, theirs);
  const hasVersions = draft.plural === "automations";

  async function keepMine() {
    if (hasVersions) {
      const body = { version: latest.version, note: "Saved before a conflicting edit replaced it" };
      await api.post("/v1/automations/{name}/versions", { path: { name }, body });
    }
    draft.edit(theirs);
    draft.edit(mine);
    await draft.saving.mutateAsync({ over: latest });
  }

  function leave(then: () => void) {
    draft.saving.reset();
    then();
  }

  return (
    <Modal
      opened
      onClose={() => leave(draft.dismissConflict)}
      title={`Someone else has changed ${name}`}
      size={1100}
    >
      <Stack>
        <Text>
          Their change was saved <Time at={latest.updatedAt} />, while you were editing. Yours is
          not saved yet.
        </Text>
        <div style={{ maxHeight: "50vh", overflow: "auto" }}>
          <Diff
            language="yaml"
            before={{ label: "Theirs", text: toYaml(theirs) }}
            after={{ label: "Yours", text: toYaml(mine) }}
          />
        </div>
        <Group align="start" grow>
          <Way
            about={
              merged
                ? "The changes do not overlap. Look the result over, then save."
                : "You both changed the same thing, so they cannot be combined."
            }
          >
            <Button disabled={!merged} onClick={() => leave(() => draft.rebase(latest, merged))}>
              Combine both
            </Button>
          </Way>
          <Way about={hasVersions ? "Theirs is kept as a version." : "Undo brings theirs back."}>
            <Action label="Save mine" run={keepMine} />
          </Way>
          <Way about="Undo brings yours back.">
            <Button variant="default" onClick={() => leave(() => draft.rebase(latest))}>
              Take theirs
            </Button>
          </Way>
          <Way about="As one YAML file, theirs first.">
            <Button
              variant="default"
              leftSection={<Download size={15} />}
              onClick={() => download(`${name}.yaml`, [theirs, mine].map(toYaml).join("---\n"))}
            >
              Download both
            </Button>
          </Way>
        </Group>
      </Stack>
    </Modal>
  );
}

function Way({ about, children }: { about: string; children: ReactNode }) {
  return (
    <Stack gap={6}>
      {children}
      <Text size="xs" c="dimmed" ta="center">
        {about}
      </Text>
    </Stack>
  );
}
