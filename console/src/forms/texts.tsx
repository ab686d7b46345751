/** Fields that are typed into. */
import { PasswordInput, Textarea } from "@mantine/core";
import { use, useRef } from "react";

import { fromTyped, jsonMistake, toTyped, typeName } from "@/json/typed";
import { asText, isNumber, type Json, tryDecode } from "@/json/value";

import { type FieldProps, FormContext } from "./context";
import classes from "./forms.module.css";
import { useLabelling } from "./labelling";
import { useMirror } from "./useMirror";
import { VariablePicker, VariablePreviews } from "./variables";

export function TextField(props: FieldProps & Pick<TypedProps, "rows" | "isLiteral">) {
  const { value, onChange, schema } = props;
  if (schema.format === "password") return <SecretField {...props} />;
  return <Typed {...props} text={asText(value)} onText={(text) => onChange(text || undefined)} />;
}

export function ProseField(props: FieldProps) {
  return <TextField {...props} rows={4} />;
}

export function LiteralField(props: FieldProps) {
  return <TextField {...props} isLiteral />;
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
    return isNumber(number) ? number : typed || undefined;
  }
  // Of numbers, only a tool's input may be a variable.
  const isLiteral = !props.path.includes("with");
  return (
    <Typed
      {...props}
      isLiteral={isLiteral}
      text={text}
      onText={(typed) => set(typed, read(typed))}
    />
  );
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
  /** It takes no variables. */
  isLiteral?: boolean;
  type?: string;
  warning?: string;
}

function Typed({ text, onText, rows = 1, isLiteral, type, warning, ...props }: TypedProps) {
  const input = useRef<HTMLTextAreaElement>(null);
  const labelling = useLabelling(props);
  const { variables, isReadOnly } = use(FormContext);
  const hasPicker = variables.length > 0 && !isReadOnly && !isLiteral;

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
        placeholder={typeof props.schema.default === "object" ? "" : asText(props.schema.default)}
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
