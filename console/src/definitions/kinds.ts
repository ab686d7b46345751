import {
  Blocks,
  Bot,
  CalendarClock,
  Database,
  FileCode2,
  FolderOpen,
  LayoutTemplate,
  type LucideIcon,
  Plug,
  RadioTower,
  Scale,
  ServerCog,
  Users,
  Workflow,
  Zap,
} from "lucide-react";

export interface Kind {
  /** As rights spell it. */
  name: string;
  /** As definitions and their schema spell it. */
  model: string;
  title: string;
  icon: LucideIcon;
  /** What one is for. */
  about: string;
}

/** Every kind of definition, by its part of the address, which is the same in the API. */
export const KINDS = {
  automations: {
    name: "automation",
    model: "Automation",
    title: "Automations",
    icon: Workflow,
    about: "A graph of steps, started by hand, a schedule, a webhook or an app.",
  },
  "job-templates": {
    name: "job-template",
    model: "JobTemplate",
    title: "Job templates",
    icon: LayoutTemplate,
    about: "How to run a component: as whom, within what limits, and with what retries.",
  },
  components: {
    name: "component",
    model: "Component",
    title: "Components",
    icon: FileCode2,
    about: "The Python that jobs run. Each change to its source is a new version.",
  },
  schedules: {
    name: "schedule",
    model: "Schedule",
    title: "Schedules",
    icon: CalendarClock,
    about: "Starts a target at the times of a cron expression.",
  },
  events: {
    name: "event",
    model: "Event",
    title: "Events",
    icon: Zap,
    about: "Starts a target when an event of one type passes a filter.",
  },
  providers: {
    name: "provider",
    model: "Provider",
    title: "Providers",
    icon: RadioTower,
    about: "How an app of your own signs and shapes what it sends to a trigger.",
  },
  databases: {
    name: "database",
    model: "Database",
    title: "Databases",
    icon: Database,
    about: "A table with typed columns, for steps and code to read and write.",
  },
  projects: {
    name: "project",
    model: "Project",
    title: "Projects",
    icon: FolderOpen,
    about: "A folder of files that steps get and save.",
  },
  agents: {
    name: "agent",
    model: "Agent",
    title: "Agents",
    icon: Bot,
    about: "A model with instructions and tools, for agent and router steps.",
  },
  connections: {
    name: "connection",
    model: "Connection",
    title: "Connections",
    icon: Plug,
    about: "How tools sign in to another service, and how often they may call it.",
  },
  toolsets: {
    name: "toolset",
    model: "Toolset",
    title: "Toolsets",
    icon: Blocks,
    about: "Makes tools of an OpenAPI document or an MCP server.",
  },
  users: {
    name: "user",
    model: "User",
    title: "Users",
    icon: Users,
    about: "A person, with roles, grants, a password and API keys.",
  },
  "service-accounts": {
    name: "service-account",
    model: "ServiceAccount",
    title: "Service accounts",
    icon: ServerCog,
    about: "An account for unattended work, with only the rights that it needs.",
  },
  "instance-policies": {
    name: "instance-policy",
    model: "InstancePolicy",
    title: "Instance policy",
    icon: Scale,
    about: "Whom jobs act as by default, and the most that a template may ask for.",
  },
} satisfies Record<string, Kind>;

export type Plural = keyof typeof KINDS;

export const nounOf = (plural: Plural) => KINDS[plural].name.replace("-", " ");

export const pageOf = (plural: Plural, name: string) => `/${plural}/${encodeURIComponent(name)}`;
