/** What a subscription or a schedule would do. Nothing is published or started. */
import { Text } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { api } from "@/api/client";
import type { Request } from "@/api/types";
import { Fields } from "@/forms/Fields";
import { FormScope } from "@/forms/FormScope";
import { objectOf } from "@/forms/schema";
import { JsonField } from "@/forms/code";
import { JsonView } from "@/json/JsonView";
import { asObject, decode, encode, type JsonObject } from "@/json/value";
import { Card } from "@/ui/Page";
import { Notice, Refusal } from "@/ui/states";

type Trial = Request<"post", "/v1/try-event">["body"];

function useTrial(trial: object, isWanted: boolean) {
  const [body] = useDebouncedValue(encode(trial), 300);
  return useQuery({
    queryKey: ["/v1/try-event", { body }],
    queryFn: () => api.post("/v1/try-event", { body: decode(body) as Trial }),
    enabled: isWanted,
    placeholderData: keepPreviousData,
  });
}

const SAMPLE = { ...objectOf({ message: {}, metadata: { type: "object" } }), model: "Sample" };

export function TestMessage({ document: { type, filter } }: { document: JsonObject }) {
  const [sample, setSample] = useState<JsonObject>({ message: {} });
  const { data, error } = useTrial({ type, filter, ...sample }, !!type);
  return (
    <Card title="Test message">
      <Text c="dimmed">
        It is tried against the filter as you type. Nothing is published, and nothing starts.
      </Text>
      <FormScope
        hints={{ "Sample.message": { widget: JsonField } }}
        problems={[]}
        isReadOnly={false}
      >
        <Fields schema={SAMPLE} path={[]} value={sample} onChange={setSample} />
      </FormScope>
      <Refusal error={error} />
      {data && !error && (
        <Notice
          tone={data.matches ? "green" : "amber"}
          title={data.matches ? "It passes" : "It does not pass"}
        >
          {[data.reason ?? "The target would start.", ...data.warnings].join("\n")}
        </Notice>
      )}
    </Card>
  );
}

export function EffectiveInput({
  document: { target, input, inputMode },
}: {
  document: JsonObject;
}) {
  const { jobTemplate } = asObject(target);
  const { data, error } = useTrial(
    { type: "CUSTOM_PREVIEW", jobTemplate, input, inputMode },
    !!jobTemplate,
  );
  if (!jobTemplate || error || !data) return null;
  return (
    <Card title="Effective input">
      <Text c="dimmed">
        What the job reads as <code>api.input(&quot;templateInputs&quot;)</code>.
      </Text>
      <JsonView value={data.templateInput ?? {}} />
    </Card>
  );
}
