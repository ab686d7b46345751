import { Annotation } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { useEffect, useEffectEvent, useRef } from "react";

import classes from "./code.module.css";
import { type Language, setup } from "./setup";

const fromOutside = Annotation.define<boolean>();

export interface EditorProps {
  label: string;
  language: Language;
  text: string;
  /** Without it, the text can only be read. */
  onChange?: (text: string) => void;
  fills?: boolean;
}

export default function Editor({ label, language, text, onChange, fills }: EditorProps) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const isReadOnly = !onChange;
  const report = useEffectEvent((changed: string) => onChange?.(changed));
  const firstText = useEffectEvent(() => text);

  useEffect(() => {
    const listener = EditorView.updateListener.of(({ docChanged, state, transactions }) => {
      if (docChanged && !transactions.some((each) => each.annotation(fromOutside)))
        report(state.doc.toString());
    });
    const editor = new EditorView({
      doc: firstText(),
      parent: parent.current ?? undefined,
      extensions: [setup(language, label, isReadOnly), listener],
    });
    view.current = editor;
    return () => editor.destroy();
  }, [language, label, isReadOnly]);

  useEffect(() => {
    const shown = view.current?.state.doc;
    if (shown && shown.toString() !== text)
      view.current?.dispatch({
        changes: { from: 0, to: shown.length, insert: text },
        annotations: fromOutside.of(true),
      });
  }, [text]);

  return <div ref={parent} className={classes.editor} data-fills={fills} />;
}
