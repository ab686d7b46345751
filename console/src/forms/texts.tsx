/** Fields that are typed into. */
import { Input, PasswordInput, Textarea } from "@mantine/core";
import { use, useRef } from "react";

import { CodeEditor } from "@/code";
import { fromTyped, jsonMistake, toTyped, typeName } from "@/json/typed";
import { asText, type Json, tryDecode } from "@/json/value";

import { type FieldProps, FormContext } from "./context";
import classes from "./forms.module.css";
import { useLabelling } from "./labelling";
import { useMirror } from "./useMirror";
import { VariablePicker, VariablePreviews } from "./variables";

export function TextField(props: FieldProps & { rows?: number }) {
  const { value, onChange, schema } = props;
  if (schema.format === "password") return <SecretField {...props} />;
  return <Typed {...props} text={asText(value)} onText={(text) => onChange(text || undefined)} />;
}

export function ProseField(props: FieldProps) {
  return <TextField {...props} rows={4} />;
}

function SecretField(props: FieldProps) {
  return (
    <PasswordInput
      {...useLabelling(props)}
      autoComplete="new-password"
      value={asText(props.value)}
      onChange={({ target }) => props.onChange(target.value || undefined)}
    />
  );
}

/** What is not a number goes as text: it is a variable, or the server says what is wrong with it. */
export function NumberField(props: FieldProps) {
  const [text, set] = useMirror(props.value, props.onChange, asText);
  function read(typed: string): Json | undefined {
    const number = tryDecode(typed);
    return typeof number === "number" || typeof number === "bigint" ? number : typed || undefined;
  }
  return <Typed {...props} text={text} onText={(typed) => set(typed, read(typed))} />;
}

/** Any JSON value. It says what it took the text for. */
export function ValueField(props: FieldProps) {
  const { value } = props;
  const [text, set] = useMirror(value, props.onChange, toTyped);
  const mistake = typeof value === "string" && jsonMistake(text);
  return (
    <Typed
      {...props}
      text={text}
      onText={(typed) => set(typed, typed ? fromTyped(typed) : undefined)}
      type={text && value !== undefined && !text.startsWith("{{") ? typeName(value) : undefined}
      warning={mistake ? `This is taken as text, since it is not JSON: ${mistake}` : undefined}
    />
  );
}

interface TypedProps extends FieldProps {
  text: string;
  onText: (text: string) => void;
  rows?: number;
  type?: string;
  warning?: string;
}

function Typed({ text, onText, rows = 1, type, warning, ...props }: TypedProps) {
  const input = useRef<HTMLTextAreaElement>(null);
  const labelling = useLabelling(props);
  const { variables, isReadOnly } = use(FormContext);
  const hasPicker = variables.length > 0 && !isReadOnly;

  function insert(path: string) {
    const field = input.current;
    if (!field) return;
    field.setRangeText(`{{${path}}}`, field.selectionStart, field.selectionEnd, "end");
    onText(field.value);
    field.focus();
  }

  return (
    <div className={classes.typed}>
      <Textarea
        {...labelling}
        error={warning ?? labelling.error}
        ref={input}
        className={text.includes("{") ? "mono" : undefined}
        rows={rows}
        minRows={rows}
        maxRows={16}
        autosize
        spellCheck={false}
        placeholder={asText(props.schema.default)}
        value={text}
        onChange={({ target }) => onText(target.value)}
        onKeyDown={(event) => {
          // A line break at the end of a name or a URL is never meant. Shift and Enter makes one.
          const isOneLine = rows === 1 && !/\n|^[[{](?!\{)/.test(text);
          if (event.key !== "Enter" || event.shiftKey || !isOneLine) return;
          event.preventDefault();
          event.currentTarget.form?.requestSubmit();
        }}
        rightSectionWidth={(hasPicker ? 34 : 8) + (type ? type.length * 6 + 4 : 0)}
        rightSectionProps={{ className: classes.beside }}
        rightSection={
          <>
            {type && <small>{type}</small>}
            {hasPicker && <VariablePicker label={props.label} onPick={insert} />}
          </>
        }
      />
      <VariablePreviews text={text} />
    </div>
  );
}

export function PythonField(props: FieldProps) {
  const { isReadOnly } = use(FormContext);
  return (
    <Input.Wrapper {...useLabelling(props)} labelElement="div">
      <CodeEditor
        label={props.label}
        language="python"
        text={asText(props.value)}
        onChange={isReadOnly ? undefined : props.onChange}
      />
    </Input.Wrapper>
  );
}

/** A payload. Text that is not JSON stays text, which whatever wants an object then refuses. */
export function JsonField(props: FieldProps) {
  const [text, set] = useMirror(props.value, props.onChange, toTyped);
  const { isReadOnly } = use(FormContext);
  const { error, ...labelling } = useLabelling(props);
  const onText = (typed: string) => set(typed, typed.trim() ? fromTyped(typed) : undefined);
  return (
    <Input.Wrapper
      {...labelling}
      labelElement="div"
      error={(typeof props.value === "string" && jsonMistake(text)) || error}
    >
      <CodeEditor
        label={props.label}
        language="json"
        text={text}
        onChange={isReadOnly ? undefined : onText}
      />
    </Input.Wrapper>
  );
}
