import { type FieldProps, useMistake } from "./context";

/** The schemas' descriptions mark code with backticks. */
export function Prose({ text }: { text: string }) {
  return text.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

/** The label, description and error of a field, as the library's inputs take them. */
export function useLabelling({ label, isBare, schema, isRequired, path }: FieldProps) {
  const error = useMistake(path);
  if (isBare) return { "aria-label": label, error };
  const description = schema.description && <Prose text={schema.description} />;
  return { label, description, withAsterisk: isRequired, error };
}
