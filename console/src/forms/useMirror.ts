import { useState } from "react";

import { isSame, type Json } from "@/json/value";

type Value = Json | undefined;

/**
 * What an input shows of a value, such as half a number. It is the user's until the value is
 * changed from elsewhere, as by an undo.
 */
export function useMirror<T>(
  value: Value,
  onChange: (value: Value) => void,
  show: (value: Value) => T,
) {
  const [state, setState] = useState(() => ({ value, shown: show(value) }));
  if (!isSame(state.value, value)) setState({ value, shown: show(value) });
  function set(shown: T, next: Value) {
    setState({ value: next, shown });
    onChange(next);
  }
  return [state.shown, set] as const;
}
