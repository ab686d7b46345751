import { Group, Stack } from "@mantine/core";
import type { ReactNode } from "react";

import type { Look } from "@/graph/catalogue";

import classes from "./Workbench.module.css";

/** A canvas, with a panel beside it for what is selected. */
export function Workbench({ panel, children }: { panel: ReactNode; children: ReactNode }) {
  return (
    <div className={classes.workbench}>
      <div className={classes.main}>{children}</div>
      {/* The canvas takes no keys from inside "nokey", so Backspace there deletes no step. */}
      <aside className={`${classes.panel} nokey`} aria-label="Details" tabIndex={0}>
        {panel}
      </aside>
    </div>
  );
}

interface PanelProps {
  look: Pick<Look, "icon" | "tone">;
  heading: ReactNode;
  tools?: ReactNode;
  children: ReactNode;
}

export function SidePanel({ look, heading, tools, children }: PanelProps) {
  return (
    <>
      <Group className={classes.heading} gap={10} wrap="nowrap">
        <span className="tile" data-tone={look.tone}>
          <look.icon size={18} />
        </span>
        <div className={classes.title}>{heading}</div>
        <Group gap={0} wrap="nowrap">
          {tools}
        </Group>
      </Group>
      <Stack p="md">{children}</Stack>
    </>
  );
}
