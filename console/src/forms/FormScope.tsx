import { type ReactNode, use } from "react";

import { type Form, FormContext } from "./context";

/** Changes some of what the fields inside it know. */
export function FormScope({ children, ...changes }: Partial<Form> & { children: ReactNode }) {
  return <FormContext value={{ ...use(FormContext), ...changes }}>{children}</FormContext>;
}
