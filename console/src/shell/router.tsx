import { Button } from "@mantine/core";
import { SearchX } from "lucide-react";
import type { ComponentType } from "react";
import { createBrowserRouter, Link, type RouteObject, useRouteError } from "react-router";

import { serviceAccounts, users } from "@/admin/accounts";
import { Audit } from "@/admin/Audit";
import { Messages } from "@/admin/Messages";
import { Preferences } from "@/admin/Preferences";
import { Secrets } from "@/admin/secrets";
import { agents, Credits, Ledger } from "@/data/agents";
import { databases } from "@/data/databases";
import { connections, toolsets } from "@/data/integrations";
import { projects } from "@/data/projects";
import { EntryPage, Storage } from "@/data/storage";
import { DefinitionList } from "@/definitions/DefinitionList";
import { DefinitionPage, type KindPages } from "@/definitions/DefinitionPage";
import { Automations } from "@/editor/Automations";
import { Jobs } from "@/jobs/JobList";
import { JobPage } from "@/jobs/JobPage";
import { components, jobTemplates } from "@/jobs/kinds";
import { IncidentPage, Incidents } from "@/overview/incidents";
import { Approvals } from "@/runs/approvals";
import { Runs } from "@/runs/RunList";
import { EventHistory, EventPage } from "@/triggers/eventHistory";
import { events, schedules } from "@/triggers/kinds";
import { WebhookPage, Webhooks } from "@/triggers/webhooks";
import { Page } from "@/ui/Page";
import { Empty, Failed, Loading } from "@/ui/states";

import { Shell } from "./Shell";
import { SignInPage } from "./SignIn";

/** Every kind but automations, which have the canvas. */
const KINDS: KindPages[] = [
  jobTemplates,
  components,
  schedules,
  events,
  databases,
  projects,
  agents,
  connections,
  toolsets,
  users,
  serviceAccounts,
  { plural: "providers" },
  { plural: "instance-policies", blank: { name: "default" } },
];

const PAGES: Record<string, ComponentType> = {
  automations: Automations,
  runs: Runs,
  approvals: Approvals,
  incidents: Incidents,
  "incidents/:id": IncidentPage,
  jobs: Jobs,
  "jobs/:id": JobPage,
  "event-history": EventHistory,
  "event-history/:id": EventPage,
  webhooks: Webhooks,
  "webhooks/:id": WebhookPage,
  storage: Storage,
  "storage/:id": EntryPage,
  credits: Credits,
  "credits/:name": Ledger,
  secrets: Secrets,
  audit: Audit,
  messages: Messages,
  preferences: Preferences,
  "*": NoSuchPage,
};

/** These bring the canvas or the charts, which the others do without. */
const LARGE_PAGES: Record<string, () => Promise<{ default: ComponentType }>> = {
  "": () => import("@/overview/Overview"),
  "new/automations": () => import("@/editor/AutomationPage"),
  "automations/:name": () => import("@/editor/AutomationPage"),
  "runs/:id": () => import("@/runs/RunPage"),
};

const routes: RouteObject[] = [
  ...Object.entries(PAGES).map(([path, Component]) => ({ path, Component })),
  ...Object.entries(LARGE_PAGES).map(([path, load]) => ({
    path,
    lazy: async () => ({ Component: (await load()).default }),
  })),
  ...KINDS.flatMap((kind) => [
    { path: kind.plural, element: <DefinitionList key={kind.plural} {...kind} /> },
    {
      path: `new/${kind.plural}`,
      element: <DefinitionPage key={`new/${kind.plural}`} {...kind} />,
    },
    { path: `${kind.plural}/:name`, element: <DefinitionPage key={kind.plural} {...kind} /> },
  ]),
];

export const router = createBrowserRouter([
  { path: "sign-in", Component: SignInPage },
  {
    Component: Shell,
    HydrateFallback: Loading,
    ErrorBoundary: Crash,
    children: [{ ErrorBoundary: Crash, children: routes }],
  },
]);

function NoSuchPage() {
  return (
    <Page title="Not found">
      <Empty
        icon={SearchX}
        title="There is no such page"
        advice="Check the address, or start from the overview."
      >
        <Button component={Link} to="/">
          Go to the overview
        </Button>
      </Empty>
    </Page>
  );
}

/** After an upgrade, the old page's scripts are gone, and loading it again is the cure. */
function Crash() {
  const error = useRouteError();
  return (
    <Failed
      error={error instanceof Error ? error : new Error(String(error))}
      retry={() => location.reload()}
    />
  );
}
