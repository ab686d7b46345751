import { Button } from "@mantine/core";
import { Play } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";

import { api } from "@/api/client";
import type { Schemas } from "@/api/types";
import { Diff } from "@/code";
import type { KindPages, Saved } from "@/definitions/DefinitionPage";
import { documentOf } from "@/definitions/document";
import { pageOf } from "@/definitions/kinds";
import { FormAction, IN_ROW } from "@/forms/FormAction";
import { objectOf, textField } from "@/forms/schema";
import { JsonField } from "@/forms/code";
import { asObject, asText } from "@/json/value";
import { useRights } from "@/shell/session";
import { Action } from "@/ui/Action";
import { To } from "@/ui/links";
import { List } from "@/ui/List";
import { Card } from "@/ui/Page";
import { Tag } from "@/ui/Status";
import { Time } from "@/ui/Time";

import { JobList } from "./JobList";

const START = objectOf({
  input: { description: "The job's own, read as `api.input()`." },
  scheduledFor: textField("Left empty, it starts now.", "local-time"),
  startBy: textField("If it has not started by then, it expires.", "local-time"),
});

function StartJob({ name }: Saved) {
  const navigate = useNavigate();
  if (!useRights().may("run", "job-template", name)) return null;
  return (
    <FormAction<Schemas["JobRequest"]>
      label="Start a job"
      verb="Start"
      icon={Play}
      about="It runs the template as it is saved."
      schema={START}
      hints={{ input: { widget: JsonField } }}
      submit={async (body) =>
        navigate(
          `/jobs/${(await api.post("/v1/job-templates/{name}/jobs", { path: { name }, body })).id}`,
        )
      }
    />
  );
}

export const jobTemplates: KindPages = {
  plural: "job-templates",
  columns: {
    Component: ({ component, componentVersion }) => (
      <>
        <To page={pageOf("components", asText(component))}>{asText(component)}</To>{" "}
        {componentVersion && <Tag>Version {asText(componentVersion)}</Tag>}
      </>
    ),
    "Acts as": ({ principal }) =>
      asText(asObject(principal).name) ||
      (asObject(principal).mode === "caller" ? "Its caller" : "The instance's default"),
  },
  beside: ["options"],
  Actions: StartJob,
  tabs: { Jobs: ({ name }) => <JobList template={name} /> },
};

function ComponentVersions({ name, stored }: Saved) {
  const [compared, compare] = useState<Schemas["VersionView"]>();
  const mayActivate = useRights().may("write", "component", name);
  return (
    <>
      <List
        route="/v1/components/{name}/versions"
        request={{ path: { name } }}
        columns={{
          Version: ({ number, isActive }) => (
            <>
              {number} {isActive && <Tag tone="green">Active</Tag>}
            </>
          ),
          Saved: ({ createdAt }) => <Time at={createdAt} />,
        }}
        actions={(version) =>
          !version.isActive && (
            <>
              <Button {...IN_ROW} variant="default" onClick={() => compare(version)}>
                Compare
              </Button>
              {mayActivate && (
                <Action
                  {...IN_ROW}
                  label="Activate"
                  run={() =>
                    api.post("/v1/components/{name}/versions/{number}/activate", {
                      path: { name, number: version.number },
                    })
                  }
                />
              )}
            </>
          )
        }
        empty={{ title: "No versions yet", advice: "Save a change to the source." }}
      />
      {compared && (
        <Card title="Comparison">
          <Diff
            language="python"
            before={{ label: `Version ${compared.number}`, text: compared.source }}
            after={{ label: "The active version", text: asText(documentOf(stored).source) }}
          />
        </Card>
      )}
    </>
  );
}

export const components: KindPages = {
  plural: "components",
  blank: {
    source: 'def main(api):\n    print("Input:", api.input())\n    return {"done": True}\n',
  },
  tabs: { Versions: ComponentVersions },
};
