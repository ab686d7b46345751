import { ActionIcon, type ActionIconProps, Tooltip } from "@mantine/core";
import type { LucideIcon } from "lucide-react";
import type { MouseEventHandler, Ref } from "react";

interface Props extends ActionIconProps {
  label: string;
  icon: LucideIcon;
  onClick?: MouseEventHandler;
  ref?: Ref<HTMLButtonElement>;
}

export function IconButton({ label, icon: Icon, ...others }: Props) {
  return (
    <Tooltip label={label} openDelay={400}>
      <ActionIcon variant="subtle" color="gray" aria-label={label} {...others}>
        <Icon size={15} />
      </ActionIcon>
    </Tooltip>
  );
}
