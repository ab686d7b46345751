import { useMutation } from "@tanstack/react-query";
import { useCallback, useEffect, useEffectEvent, useMemo, useState } from "react";

import { api, ApiError, hasStatus } from "@/api/client";
import { queries, SESSION } from "@/api/queries";
import { requireNoBlockingMistake } from "@/forms/blocking";
import { asText, isSame, type JsonObject } from "@/json/value";
import { useRights } from "@/shell/session";

import { documentOf, nameOf, type Stored } from "./document";
import { changed, redone, starting, undone } from "./history";
import { KINDS, type Plural } from "./kinds";

export type Draft = ReturnType<typeof useDraft>;

export interface Saving {
  /** The stored definition to replace, if not the one that the edits began from. */
  over?: Stored;
  /** What to save, if not the draft as it was last drawn. */
  document?: JsonObject;
  allowDataLoss?: boolean;
}

/** A definition while it is edited: its undo history, what it was read as, and saving it. */
export function useDraft(plural: Plural, stored: Stored | undefined, blank: JsonObject) {
  const [base, setBase] = useState(stored);
  const original = useMemo(() => (base ? documentOf(base) : blank), [base, blank]);
  const [history, setHistory] = useState(() => starting(original));
  /** While the YAML view is ahead of the document, gives what its text reads as, if anything. */
  const [unread, setUnread] = useState<{ read: () => Promise<JsonObject | undefined> }>();
  /** What someone else saved first. */
  const [conflict, setConflict] = useState<Stored>();

  const document = history.present;
  const isDirty = useMemo(() => !isSame(document, original), [document, original]) || !!unread;
  const isBehind = !!stored && !!base && stored.version > base.version;

  /** `place` names where the user is typing, so that a word is undone whole. */
  const edit = useCallback(
    (change: JsonObject | ((document: JsonObject) => JsonObject), place?: string) => {
      const typed = place === undefined ? undefined : { place, at: Date.now() };
      setHistory((last) =>
        changed(last, typeof change === "function" ? change(last.present) : change, typed),
      );
    },
    [],
  );

  /** Goes on from a newer stored definition. What was there before is one undo away. */
  function rebase(onto: Stored, next = documentOf(onto)) {
    setBase(onto);
    setConflict(undefined);
    setUnread(undefined);
    edit(next);
  }

  const saving = useMutation({
    async mutationFn({ over = base, allowDataLoss, ...given }: Saving): Promise<Stored> {
      requireNoBlockingMistake();
      const document = unread ? await unread.read() : (given.document ?? history.present);
      if (!document) throw new ApiError("The YAML cannot be read as it is. Mend it first.", 422);
      const path = { name: over ? nameOf(over) : asText(document.name) };

      if (!path.name) throw new ApiError("Give it a name.", 422);
      const route = `/v1/${plural}/{name}` as const;
      try {
        const body = over ? { ...document, version: over.version } : document;
        const saved = await api.put(route, { path, query: { allowDataLoss }, body });
        // Whoever creates something has rights to it from then on.
        if (!over) await queries.invalidateQueries({ queryKey: SESSION });
        setBase(saved);
        setConflict(undefined);
        setHistory((last) =>
          last.present === document
            ? { ...last, present: documentOf(saved), typed: undefined }
            : last,
        );
        return saved;
      } catch (error) {
        const latest = over && hasStatus(error, 409) && (await api.get(route, { path }));
        if (latest && latest.version !== over.version) setConflict(latest);
        throw error;
      }
    },
  });

  // A refusal is about the document that was sent, and no later one.
  const { reset, isError } = saving;
  const forgetRefusal = useEffectEvent(() => isError && reset());
  useEffect(() => void forgetRefusal(), [document]);

  if (isBehind && !isDirty && !saving.isPending) rebase(stored);

  const rights = useRights();
  const kind = KINDS[plural].name;
  return {
    plural,
    /** Undefined until it is first saved. */
    stored: stored && base && stored.version >= base.version ? stored : base,
    original,
    document,
    isDirty,
    isBehind: isBehind && !saving.isPending,
    isReadOnly: base ? !rights.may("write", kind, nameOf(base)) : !rights.creates(kind),
    edit,
    rebase,
    undo: history.past.length && !unread ? () => setHistory(undone) : undefined,
    redo: history.future.length && !unread ? () => setHistory(redone) : undefined,
    hasUnreadText: !!unread,
    setUnread,
    saving,
    conflict,
    dismissConflict: () => setConflict(undefined),
  };
}
