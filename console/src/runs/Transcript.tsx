import { Paper, Stack, Text } from "@mantine/core";

import { JsonView, LongText } from "@/json/JsonView";
import { asList, asObject, asText, type JsonObject } from "@/json/value";
import { Tag } from "@/ui/Status";

/** What an agent was told, what it answered, and what its tools gave. */
export function Transcript({ entries }: { entries: JsonObject[] }) {
  return entries.map(({ role, tool, isError, reasoning, text, toolCalls }, index) => (
    <Paper key={index} withBorder p={10}>
      <Stack gap={6} align="stretch" style={{ whiteSpace: "pre-wrap", overflowWrap: "anywhere" }}>
        <div>
          {role === "user" && <Tag>Prompt</Tag>}
          {role === "assistant" && <Tag tone="violet">Agent</Tag>}
          {role === "tool" && <Tag tone={isError ? "red" : "blue"}>{asText(tool)}</Tag>}
        </div>
        {reasoning && (
          <Text c="dimmed" fs="italic">
            <LongText text={asText(reasoning)} />
          </Text>
        )}
        {text && (
          <Text>
            <LongText text={asText(text)} />
          </Text>
        )}
        {asList(toolCalls)
          .map(asObject)
          .map((call, number) => (
            <div key={number}>
              <Text c="dimmed">Calls {asText(call.tool)}</Text>
              <JsonView value={call.arguments} />
            </div>
          ))}
      </Stack>
    </Paper>
  ));
}
