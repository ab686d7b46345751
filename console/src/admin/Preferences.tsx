import { Radio, Stack } from "@mantine/core";

import { api } from "@/api/client";
import { useGet } from "@/api/queries";
import type { Schemas } from "@/api/types";
import type { FieldProps } from "@/forms/context";
import { RequestForm } from "@/forms/FormAction";
import { objectOf } from "@/forms/schema";
import { asText } from "@/json/value";
import { useRights, useSession } from "@/shell/session";
import { announce } from "@/ui/Action";
import { Card, Columns, Facts, Page } from "@/ui/Page";
import { Loaded } from "@/ui/states";

import { Keys, SetPassword } from "./accounts";

const CHANNELS = objectOf({
  systemMessages: { type: "boolean", description: "Under Messages, here in the console." },
  email: { type: "boolean", description: "To your account's address, if the instance sends mail." },
  intermediateAttempts: {},
});

function AttemptsField({ label, value, onChange }: FieldProps) {
  return (
    <Radio.Group label={label} value={asText(value)} onChange={onChange}>
      <Stack gap={10} mt={6}>
        <Radio
          value="final"
          label="Final failure only"
          description="Say nothing of an attempt that is retried."
        />
        <Radio
          value="digest"
          label="Group for 15 minutes"
          description="One digest of those. A final failure is sent at once."
        />
        <Radio value="every" label="Every failed attempt" description="Each is sent at once." />
      </Stack>
    </Radio.Group>
  );
}

function Notifications() {
  return (
    <Card title="Failure notifications">
      <Loaded query={useGet("/v1/me/notifications")}>
        {(preferences) => (
          <RequestForm<Schemas["PreferencesRequest"]>
            verb="Save preferences"
            about="Hear of every job and run on this instance that fails. This is for your account alone."
            schema={CHANNELS}
            hints={{ email: { label: "E-mail" }, intermediateAttempts: { widget: AttemptsField } }}
            initial={preferences}
            submit={(body) => api.put("/v1/me/notifications", { body })}
            onDone={() => announce("Your preferences are saved.")}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function Preferences() {
  const { account, hasPassword } = useSession();
  const { isAdmin, isInstanceAdmin } = useRights();
  return (
    <Page title="Preferences">
      <Columns>
        {isAdmin && <Notifications />}
        <Stack>
          <Card
            title="Your account"
            actions={(hasPassword || isInstanceAdmin) && <SetPassword name={account.name} />}
          >
            <Facts
              of={{
                Name: account.name,
                Roles: account.roles.join(", ") || "None",
                Grants: account.grants.join(", "),
                Password: hasPassword ? "Set" : "None yet",
              }}
            />
          </Card>
          <Keys name={account.name} />
        </Stack>
      </Columns>
    </Page>
  );
}
