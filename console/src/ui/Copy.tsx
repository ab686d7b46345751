import { useClipboard } from "@mantine/hooks";
import { Check, CopyIcon } from "lucide-react";

import { IconButton } from "./IconButton";

/** `text` is a function so that a huge value is spelt out only when it is wanted. */
export function Copy({ label, text }: { label: string; text: () => string }) {
  const { copied, copy } = useClipboard();
  return <IconButton label={label} icon={copied ? Check : CopyIcon} onClick={() => copy(text())} />;
}

export function Copyable({ label, text }: { label: string; text: string }) {
  return (
    <span className="copyable">
      <code>{text}</code>
      <Copy label={`Copy the ${label}`} text={() => text} />
    </span>
  );
}
