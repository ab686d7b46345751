import { Anchor, Button } from "@mantine/core";
import { ExternalLink } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";

import type { Schemas } from "@/api/types";
import { useSession } from "@/shell/session";

import { inWords, shortId } from "./words";

const PAGES: Record<string, string> = {
  run: "runs",
  job: "jobs",
  retry: "jobs",
  delivery: "webhooks",
  resend: "webhooks",
  event: "event-history",
  replay: "event-history",
  incident: "incidents",
};

export function To({ page, children }: { page: string; children: ReactNode }) {
  return (
    <Anchor component={Link} to={page} inherit>
      {children}
    </Anchor>
  );
}

export function Id({ page, id }: { page: string; id: string }) {
  return (
    <To page={`/${page}/${id}`}>
      <code>{shortId(id)}</code>
    </To>
  );
}

/** What started a record, or what it started. */
export function Related({ to: { type, id } }: { to: Schemas["CauseView"] }) {
  const page = PAGES[type];
  return (
    <span>
      {inWords(type)} {page && id && <Id page={page} id={id} />}
    </span>
  );
}

export function TemporalLink({ workflowId }: { workflowId: string }) {
  const { uiUrl, namespace } = useSession().temporal;
  if (!uiUrl) return null;
  return (
    <Button
      component="a"
      variant="default"
      href={`${uiUrl}/namespaces/${namespace}/workflows/${encodeURIComponent(workflowId)}`}
      target="_blank"
      rel="noreferrer"
      rightSection={<ExternalLink size={14} />}
    >
      Temporal
    </Button>
  );
}
