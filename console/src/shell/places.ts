/** What the sidebar offers, and to whom. */
import {
  Activity,
  Cog,
  Coins,
  HardDrive,
  KeyRound,
  LayoutDashboard,
  type LucideIcon,
  Radio,
  ScrollText,
  Siren,
  UserCheck,
  Webhook,
} from "lucide-react";

import { KINDS, type Plural } from "@/definitions/kinds";

import type { Rights } from "./session";

export interface Place {
  to: string;
  label: string;
  icon: LucideIcon;
  isShown?: (rights: Rights) => boolean;
}

function listing(...kinds: string[]) {
  return ({ lists }: Rights) => kinds.some(lists);
}

function kind(plural: Plural): Place {
  const { name, title, icon } = KINDS[plural];
  return {
    to: `/${plural}`,
    label: title,
    icon,
    isShown: ({ lists, creates }) => lists(name) || creates(name),
  };
}

export const SECTIONS: Record<string, Place[]> = {
  "": [
    { to: "/", label: "Overview", icon: LayoutDashboard },
    kind("automations"),
    { to: "/runs", label: "Runs", icon: Activity, isShown: listing("automation", "agent") },
    { to: "/approvals", label: "Approvals", icon: UserCheck },
    {
      to: "/incidents",
      label: "Incidents",
      icon: Siren,
      isShown: listing("automation", "job-template", "schedule", "event", "connection", "webhook"),
    },
  ],
  Jobs: [
    { to: "/jobs", label: "Jobs", icon: Cog, isShown: listing("job-template") },
    kind("job-templates"),
    kind("components"),
  ],
  Triggers: [
    kind("schedules"),
    kind("events"),
    { to: "/event-history", label: "Event history", icon: Radio, isShown: listing("event-type") },
    { to: "/webhooks", label: "Webhooks", icon: Webhook, isShown: listing("webhook") },
    kind("providers"),
  ],
  Resources: [
    kind("databases"),
    kind("projects"),
    { to: "/storage", label: "Storage", icon: HardDrive, isShown: listing("storage") },
    kind("agents"),
    { to: "/credits", label: "Credits", icon: Coins, isShown: listing("agent", "automation") },
    kind("connections"),
    kind("toolsets"),
    { to: "/secrets", label: "Secrets", icon: KeyRound, isShown: listing("secret") },
  ],
  Instance: [
    kind("users"),
    kind("service-accounts"),
    kind("instance-policies"),
    {
      to: "/audit",
      label: "Audit log",
      icon: ScrollText,
      isShown: ({ isInstanceAdmin }) => isInstanceAdmin,
    },
  ],
};
