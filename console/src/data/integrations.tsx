import { Button, Group } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Blocks, ExternalLink, RefreshCw } from "lucide-react";
import { useState } from "react";

import { api } from "@/api/client";
import { getting } from "@/api/queries";
import type { Schemas } from "@/api/types";
import type { KindPages, Saved } from "@/definitions/DefinitionPage";
import { nameOf } from "@/definitions/document";

import { asObject, asText, isObject, type JsonObject } from "@/json/value";
import { useRights } from "@/shell/session";
import { Action, announce } from "@/ui/Action";
import { Copyable } from "@/ui/Copy";
import { List } from "@/ui/List";
import { Card, Facts } from "@/ui/Page";
import { Loaded } from "@/ui/states";
import { Tag } from "@/ui/Status";
import { Time } from "@/ui/Time";
import { count, inWords } from "@/ui/words";

/** Whether someone has let an OAuth connection use their account. That happens in another tab. */
function Grant({ name, mayChange }: { name: string; mayChange: boolean }) {
  const request = { path: { name } };
  const query = useQuery({
    ...getting("/v1/connections/{name}/grant", request),
    refetchOnWindowFocus: true,
  });
  const [link, setLink] = useState<Schemas["AuthorizationView"]>();
  return (
    <Card title="Authorization">
      <Loaded query={query}>
        {({ status, connectedBy, connectedAt, revocation }) => (
          <>
            <Facts
              of={{
                Status: (
                  <Tag tone={status === "CONNECTED" ? "green" : "amber"}>{inWords(status)}</Tag>
                ),
                By: connectedBy,
                Since: connectedAt && <Time at={connectedAt} />,
                Why: revocation,
                "Redirect address": link && (
                  <Copyable label="redirect address" text={link.redirectUri} />
                ),
              }}
            />
            {mayChange && (
              <Group gap={8}>
                {link ? (
                  <Button
                    component="a"
                    href={link.url}
                    target="_blank"
                    rel="noreferrer"
                    rightSection={<ExternalLink size={14} />}
                    onClick={() => setTimeout(() => setLink(undefined))}
                  >
                    Continue at {URL.parse(link.url)?.host}
                  </Button>
                ) : (
                  <Action
                    label="Connect an account"
                    run={() => api.post("/v1/connections/{name}/authorize", request).then(setLink)}
                  />
                )}
                {status === "CONNECTED" && (
                  <Action
                    label="Disconnect"
                    confirm="Its tokens are forgotten, and its tools stop working."
                    run={() => api.delete("/v1/connections/{name}/grant", request)}
                  />
                )}
              </Group>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}

const MEANS: Record<string, string> = {
  apiKey: "An API key",
  basic: "A password",
  oauth2: "OAuth 2",
  nothing: "No credentials",
};

/** A connection holds at most one object besides its limit, whose key says what kind it is. */
const settingsOf = (document: JsonObject) =>
  Object.entries(document).find(([key, value]) => key !== "rateLimit" && isObject(value)) ?? [
    "nothing",
    null,
  ];

export const connections: KindPages = {
  plural: "connections",
  columns: {
    "Signs in with": (document) => {
      const [key] = settingsOf(document);
      return MEANS[key] ?? inWords(key);
    },
    Service: (document) => asText(document.baseUrl ?? asObject(settingsOf(document)[1]).host),
  },
  Aside: ({ draft: { stored, original, isReadOnly } }) =>
    stored && original.oauth2 && <Grant name={nameOf(stored)} mayChange={!isReadOnly} />,
};

function Tools({ name }: Saved) {
  const refresh = async () =>
    announce(
      `It has ${count((await api.post("/v1/toolsets/{name}/refresh", { path: { name } })).tools, "tool")}.`,
    );
  return (
    <List
      route="/v1/tools"
      request={{ query: { toolset: name } }}
      tools={
        useRights().may("write", "toolset", name) && (
          <Action label="Read them again" icon={RefreshCw} run={refresh} />
        )
      }
      columns={{
        Tool: (tool) => <code>{tool.name}</code>,
        Description: ({ description, error }) => error ?? description.slice(0, 200),
      }}
      empty={{
        icon: Blocks,
        title: "It has no tools",
        advice: "Check its document or its server, and read them again.",
      }}
    />
  );
}

export const toolsets: KindPages = {
  plural: "toolsets",
  columns: { From: ({ mcp }) => (mcp ? "An MCP server" : "An OpenAPI document") },
  tabs: { Tools },
};
