import { closeBrackets } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { json } from "@codemirror/lang-json";
import { python } from "@codemirror/lang-python";
import { yaml } from "@codemirror/lang-yaml";
import {
  bracketMatching,
  HighlightStyle,
  indentOnInput,
  indentUnit,
  syntaxHighlighting,
} from "@codemirror/language";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

import { nonce } from "@/shell/nonce";

const LANGUAGES = { python, yaml, json };
export type Language = keyof typeof LANGUAGES;

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--violet)" },
  { tag: tags.string, color: "var(--green)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--amber)" },
  { tag: [tags.propertyName, tags.function(tags.variableName)], color: "var(--blue)" },
  { tag: tags.comment, color: "var(--grey)", fontStyle: "italic" },
]);

/** Left to itself, Chromium types over a selection with an inline style, which the policy refuses. */
const typingOverSelections = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { state } = view;
    if (inputType !== "insertText" || !data || state.selection.main.empty || state.readOnly)
      return false;
    view.dispatch(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

export function setup(language: Language, label: string, isReadOnly: boolean): Extension[] {
  return [
    EditorView.cspNonce.of(nonce),
    EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
    EditorView.lineWrapping,
    EditorState.readOnly.of(isReadOnly),
    LANGUAGES[language](),
    indentUnit.of(language === "python" ? "    " : "  "),
    syntaxHighlighting(colours),
    lineNumbers(),
    history(),
    indentOnInput(),
    bracketMatching(),
    closeBrackets(),
    typingOverSelections,
    // Escape and then Tab leaves the editor.
    keymap.of([...defaultKeymap, ...historyKeymap, ...(isReadOnly ? [] : [indentWithTab])]),
  ];
}
