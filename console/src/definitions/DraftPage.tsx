import { Button, Group } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { Redo2, Trash2, Undo2 } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { useLocation, useNavigate } from "react-router";

import { api, ApiError } from "@/api/client";
import type { Problem } from "@/api/types";
import { asText } from "@/json/value";
import { Action, complain, confirmed } from "@/ui/Action";
import { IconButton } from "@/ui/IconButton";
import { Page, type Tab } from "@/ui/Page";
import { Notice } from "@/ui/states";
import { Tag } from "@/ui/Status";
import { asSentence, count } from "@/ui/words";

import { ConflictDialog } from "./ConflictDialog";
import { nameOf } from "./document";
import { KINDS, nounOf, pageOf } from "./kinds";
import { LeaveGuard, SETTLED } from "./LeaveGuard";
import type { Draft } from "./useDraft";
import { YamlView } from "./YamlView";

interface Props {
  draft: Draft;
  problems: Problem[];
  /** The tabs before the YAML view, and those after it. */
  before: Tab[];
  after: Tab[];
  actions?: ReactNode;
}

/** What editing has in common for every kind: undo, saving, conflicts, deleting and YAML. */
export function DraftPage({ draft, problems, before, after, actions }: Props) {
  const { plural, stored, saving, isDirty, isReadOnly } = draft;
  const name = stored && nameOf(stored);
  const navigate = useNavigate();
  const { pathname } = useLocation();

  // Its own address opens it anew, which would lose whatever was typed while it was being saved.
  const isJustCreated = !!name && !isDirty && pathname.startsWith("/new/");
  useEffect(() => {
    if (!isJustCreated) return;
    const search = new URLSearchParams(location.search);
    search.delete("name");
    void navigate(`${pageOf(plural, name)}?${search.toString()}`, {
      replace: true,
      state: SETTLED,
    });
  }, [isJustCreated, navigate, plural, name]);

  const canSave = !isReadOnly && (isDirty || !stored) && !saving.isPending;
  const save = () => canSave && saving.mutate({});
  useHotkeys([["mod+S", save]], [], true);
  useHotkeys([
    ["mod+Z", () => draft.undo?.()],
    ["mod+shift+Z", () => draft.redo?.()],
    ["mod+Y", () => draft.redo?.()],
  ]);

  async function remove(path: { name: string }) {
    if (
      !(await confirmed(
        `Delete ${path.name}`,
        "It stops working at once. Its history stays, and it can be restored from the list.",
      ))
    )
      return;
    await api.delete(`/v1/${plural}/{name}`, { path });
    await navigate(`/${plural}`, { state: SETTLED });
  }

  return (
    <>
      <Page
        title={name ?? (asText(draft.document.name) || `New ${nounOf(plural)}`)}
        parent={{ label: KINDS[plural].title, to: `/${plural}` }}
        badges={
          isReadOnly ? (
            <Tag>Read only</Tag>
          ) : isDirty || !stored ? (
            <Tag tone="amber">Unsaved</Tag>
          ) : (
            saving.isSuccess && <Tag tone="green">Saved</Tag>
          )
        }
        banner={<Banner draft={draft} />}
        actions={
          <>
            {!isReadOnly && (
              <Group gap={2}>
                <IconButton label="Undo" icon={Undo2} disabled={!draft.undo} onClick={draft.undo} />
                <IconButton label="Redo" icon={Redo2} disabled={!draft.redo} onClick={draft.redo} />
                {name && (
                  <IconButton
                    label={`Delete ${name}`}
                    icon={Trash2}
                    onClick={() => void remove({ name }).catch(complain)}
                  />
                )}
              </Group>
            )}
            {actions}
            {!isReadOnly && (
              <Button disabled={!canSave} loading={saving.isPending} onClick={save}>
                Save
              </Button>
            )}
          </>
        }
        tabs={[
          ...before,
          {
            name: "yaml",
            label: "YAML",
            fills: true,
            content: <YamlView draft={draft} problems={problems} />,
          },
          ...after,
        ]}
      />
      <LeaveGuard draft={draft} />
      {draft.conflict && <ConflictDialog draft={draft} latest={draft.conflict} />}
    </>
  );
}

function Banner({ draft }: { draft: Draft }) {
  const { error } = draft.saving;
  if (!error || draft.conflict)
    return (
      draft.isBehind && (
        <Notice tone="amber">
          Someone else has saved a change since you began. Saving will show you both.
        </Notice>
      )
    );
  const found = error instanceof ApiError ? error.problems.map(({ message }) => message) : [];
  const losses = found.filter((message) => message.includes("allowDataLoss"));
  if (losses.length)
    return (
      <Notice tone="red" title="Saving this would lose data">
        <Group justify="space-between">
          {losses.map((message) => asSentence(message.replace(/To go ahead.*/, ""))).join("\n")}
          <Action
            label="Save and lose the data"
            confirm="It cannot be had back."
            run={() => draft.saving.mutateAsync({ allowDataLoss: true })}
          />
        </Group>
      </Notice>
    );
  // Each is also marked where it is.
  const [first = error.message, ...others] = found;
  return (
    <Notice tone="red" title="It is not saved">
      {asSentence(first)} {others.length > 0 && `And ${count(others.length, "more mistake")}.`}
    </Notice>
  );
}
