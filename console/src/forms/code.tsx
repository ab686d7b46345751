/** Fields that are edited as code. */
import { Input, Modal } from "@mantine/core";
import { Maximize2 } from "lucide-react";
import { use, useState } from "react";

import { CodeEditor } from "@/code";
import { fromTyped, jsonMistake, toTyped } from "@/json/typed";
import { asText } from "@/json/value";
import { IconButton } from "@/ui/IconButton";

import { type FieldProps, FormContext } from "./context";
import { useLabelling } from "./labelling";
import { useMirror } from "./useMirror";

export function PythonField(props: FieldProps) {
  const { label, value, onChange } = props;
  const { isReadOnly } = use(FormContext);
  const labelling = useLabelling(props);
  const [isEnlarged, setEnlarged] = useState(false);
  const editor = (
    <CodeEditor
      label={label}
      language="python"
      text={asText(value)}
      onChange={isReadOnly ? undefined : onChange}
    />
  );
  return (
    <Input.Wrapper {...labelling} labelElement="div" pos="relative">
      <IconButton
        label="Enlarge the editor"
        icon={Maximize2}
        size="sm"
        pos="absolute"
        right={0}
        onClick={() => setEnlarged(true)}
      />
      <Modal opened={isEnlarged} onClose={() => setEnlarged(false)} title={label} size={1100}>
        {editor}
        <Input.Error mt={8}>{labelling.error}</Input.Error>
      </Modal>
      {editor}
    </Input.Wrapper>
  );
}

/** A payload. Text that is not JSON stays text, which whatever wants an object then refuses. */
export function JsonField(props: FieldProps) {
  const [text, set] = useMirror(props.value, props.onChange, (value) => toTyped(value, 0));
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
