import { Button, type ButtonProps, Group, Modal, Stack, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import type { LucideIcon } from "lucide-react";
import { type ReactNode, use, useState } from "react";

import { ApiError } from "@/api/client";
import { refreshAll } from "@/api/refreshing";
import type { JsonObject } from "@/json/value";
import { Refusal } from "@/ui/states";
import { inWords } from "@/ui/words";

import { requireNoBlockingMistake } from "./blocking";
import { FormContext, type Hint } from "./context";
import { Fields } from "./Fields";
import { FormScope } from "./FormScope";
import type { Schema } from "./schema";

interface FormProps<Body> {
  /** What the button that sends it says. */
  verb: string;
  about?: ReactNode;
  schema: Schema;
  /** By key. */
  hints?: Record<string, Hint>;
  initial?: JsonObject;
  /** The server checks the values, so they are handed over as the request's own type. */
  submit: (values: Body, opened: JsonObject) => unknown;
  onDone?: () => void;
  /** Inputs that no schema describes. */
  children?: ReactNode;
}

/** A form that makes one request, and shows why if that is refused. */
export function RequestForm<Body>(props: FormProps<Body>) {
  const { verb, about, schema, hints = {}, initial = {}, submit, onDone, children } = props;
  // A live update may change `initial` while the form is open.
  const [opened] = useState(initial);
  const [values, setValues] = useState(opened);
  const { mutate, isPending, error } = useMutation({
    async mutationFn() {
      requireNoBlockingMistake();
      const missing = schema.required?.find((key) => values[key] === undefined);
      if (missing)
        throw new ApiError(`Fill in "${hints[missing]?.label ?? inWords(missing)}".`, 422);
      await submit(values as Body, opened);
    },
    onSuccess() {
      refreshAll();
      onDone?.();
    },
  });
  const byModel = Object.entries(hints).map(([key, hint]) => [`Request.${key}`, hint] as const);
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        if (!isPending) mutate();
      }}
    >
      <Stack>
        {about && <Text c="dimmed">{about}</Text>}
        {children}
        <FormScope
          hints={{ ...use(FormContext).hints, ...Object.fromEntries(byModel) }}
          problems={[]}
          variables={[]}
          isReadOnly={false}
        >
          <Fields
            schema={{ ...schema, model: "Request" }}
            only={Object.keys(schema.properties ?? {})}
            path={[]}
            value={values}
            onChange={setValues}
          />
        </FormScope>
        <Refusal error={error} />
        <Group justify="end">
          <Button type="submit" loading={isPending}>
            {verb}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}

interface Props<Body> extends Omit<FormProps<Body>, "verb" | "onDone"> {
  label: string;
  verb?: string;
  icon?: LucideIcon;
  button?: ButtonProps;
}

/** A button that opens such a form in a dialog. */
export function FormAction<Body = JsonObject>({
  label,
  verb = label,
  icon: Icon,
  button,
  ...form
}: Props<Body>) {
  const [isOpen, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <Button
        variant="default"
        leftSection={Icon && <Icon size={15} />}
        onClick={() => setOpen(true)}
        {...button}
      >
        {label}
      </Button>
      <Modal
        opened={isOpen}
        onClose={close}
        title={label}
        size={560}
        closeOnClickOutside={false}
        onClick={(event) => event.stopPropagation()}
      >
        <div ref={focusFirstInput}>
          <RequestForm verb={verb} onDone={close} {...form} />
        </div>
      </Modal>
    </>
  );
}

function focusFirstInput(form: HTMLElement | null): void {
  form?.querySelector("textarea, input:not([readonly])")?.setAttribute("data-autofocus", "");
}

export const PRIMARY: ButtonProps = { variant: "filled" };
export const IN_ROW: ButtonProps = { size: "compact-xs", fz: 12 };
