import { Button, type ButtonProps, Text } from "@mantine/core";
import { modals } from "@mantine/modals";
import { notifications } from "@mantine/notifications";
import { useMutation } from "@tanstack/react-query";
import type { LucideIcon } from "lucide-react";

import { refreshAll } from "@/api/refreshing";

export function announce(message: string): void {
  notifications.show({ message, color: "green" });
}

export function complain({ message }: { message: string }): void {
  notifications.show({ message, color: "red", autoClose: 10_000 });
}

/** Asks before something that cannot be undone. `label` names it. */
export function confirmed(label: string, consequence: string): Promise<boolean> {
  return new Promise((resolve) => {
    modals.openConfirmModal({
      title: `${label}?`,
      children: <Text>{consequence}</Text>,
      labels: { confirm: label, cancel: "Go back" },
      confirmProps: { color: "red.9" },
      onConfirm: () => resolve(true),
      onClose: () => resolve(false),
    });
  });
}

interface Props extends ButtonProps {
  label: string;
  icon?: LucideIcon;
  run: () => Promise<unknown>;
  /** What it will do. If given, the user is asked first. */
  confirm?: string;
  /** What to say afterwards, where the page does not show it. */
  done?: string;
}

/** A button that makes one request, and says so if that is refused. */
export function Action({ label, icon: Icon, run, confirm, done, ...others }: Props) {
  const { mutate, isPending } = useMutation({
    mutationFn: run,
    onError: complain,
    onSuccess() {
      if (done) announce(done);
      refreshAll();
    },
  });
  async function start() {
    if (!confirm || (await confirmed(label, confirm))) mutate();
  }
  return (
    <Button
      variant="default"
      leftSection={Icon && <Icon size={15} />}
      loading={isPending}
      onClick={() => void start()}
      {...others}
    >
      {label}
    </Button>
  );
}
