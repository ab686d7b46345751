import { MergeView } from "@codemirror/merge";
import { SimpleGrid, Text } from "@mantine/core";
import { useEffect, useRef } from "react";

import classes from "./code.module.css";
import { type Language, setup } from "./setup";

interface Side {
  label: string;
  text: string;
}

export interface ComparisonProps {
  language: Language;
  before: Side;
  after: Side;
}

export default function Comparison({ language, before, after }: ComparisonProps) {
  const parent = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const view = new MergeView({
      a: { doc: before.text, extensions: setup(language, before.label, true) },
      b: { doc: after.text, extensions: setup(language, after.label, true) },
      collapseUnchanged: { margin: 4, minSize: 8 },
      parent: parent.current ?? undefined,
    });
    return () => view.destroy();
  }, [language, before.label, before.text, after.label, after.text]);
  return (
    <div>
      <SimpleGrid cols={2} mb={4}>
        <Text fw={500}>{before.label}</Text>
        <Text fw={500}>
          {after.label}
          {before.text === after.text && " (the same)"}
        </Text>
      </SimpleGrid>
      <div ref={parent} className={classes.editor} />
    </div>
  );
}
