import { Button, Group, Modal, Text } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { NavigationType, useBlocker } from "react-router";

import type { Draft } from "./useDraft";

/** A navigation with this state leaves a draft that is dealt with. */
export const SETTLED = { isSettled: true };

/** Asks before unsaved changes are left behind. Text that cannot be read lives only in its tab. */
export function LeaveGuard({ draft }: { draft: Draft }) {
  const blocker = useBlocker(({ currentLocation: from, nextLocation: to, historyAction }) => {
    // The state stays in the browser's history, where Back may find it under another draft.
    const state = to.state as Partial<typeof SETTLED> | null;
    if (state?.isSettled && historyAction !== NavigationType.Pop) return false;
    return from.pathname === to.pathname
      ? draft.hasUnreadText && from.search !== to.search
      : draft.isDirty;
  });
  useWindowEvent("beforeunload", (event) => {
    if (draft.isDirty) event.preventDefault();
  });
  return (
    <Modal
      opened={blocker.state === "blocked"}
      onClose={() => blocker.reset?.()}
      title="Leave without saving?"
    >
      <Text>
        {draft.hasUnreadText
          ? "The YAML cannot be read as it is, so your latest changes to it would be lost."
          : "Your changes would be lost."}
      </Text>
      <Group justify="end" mt="md" gap={8}>
        <Button variant="default" data-autofocus onClick={() => blocker.reset?.()}>
          Keep editing
        </Button>
        <Button color="red.9" onClick={() => blocker.proceed?.()}>
          Discard changes
        </Button>
      </Group>
    </Modal>
  );
}
