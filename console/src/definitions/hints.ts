/** What the forms know of definitions beyond their schema: better inputs, labels, and what applies when. */
import type { Hint } from "@/forms/context";
import { JsonField, PythonField } from "@/forms/code";
import { LiteralField, ProseField } from "@/forms/texts";
import { asObject, type JsonObject } from "@/json/value";
import { CronField } from "@/triggers/CronField";
import { EventFilterField, InputModeField } from "@/triggers/fields";

import { ColumnsField } from "./ColumnsField";
import {
  AgentToolsField,
  ColumnField,
  ConnectionField,
  RowValuesField,
  RulesField,
  ToolField,
  ToolInputField,
} from "./fields";
import { AccountField, EventTypeField, pickerOf, TimezoneField, UsersField } from "./pickers";

const when =
  (key: string, ...values: string[]) =>
  (parent: JsonObject) =>
    values.some((value) => parent[key] === value);
const never = () => false;

/** Each row is the fields, as `Model.key` or `:marker`, and what goes for them all. */
const ROWS: [fields: string, hint: Hint][] = [
  [
    "Target.automation AutomationStep.automation AgentTool.automation",
    { widget: pickerOf("automations") },
  ],
  ["Target.jobTemplate JobStep.template", { widget: pickerOf("job-templates") }],
  ["Target.agent AgentStep.agent RouterStep.agent", { widget: pickerOf("agents") }],
  ["JobTemplate.component", { widget: pickerOf("components") }],
  ["DatabaseStep.database", { widget: pickerOf("databases") }],
  ["ProjectStep.project", { widget: pickerOf("projects") }],
  ["Toolset.connection", { widget: pickerOf("connections") }],
  ["ToolStep.connection AgentTool.connection", { widget: ConnectionField }],
  ["AppTrigger.provider", { widget: pickerOf("providers") }],
  [
    ":secret AppTrigger.secret AppTrigger.token Agent.apiKeySecret WebhookRequest.signingSecret WebhookRequest.urlSecret",
    { widget: pickerOf("secrets") },
  ],
  [
    "PrincipalChoice.name",
    { widget: pickerOf("service-accounts"), when: when("mode", "serviceAccount") },
  ],
  ["ApprovalStep.approvers AgentTool.approvers", { widget: UsersField }],
  ["Event.type AwaitedEvent.type EventRequest.type", { widget: EventTypeField }],
  ["Event.filter AwaitedEvent.filter", { widget: EventFilterField }],
  ["Schedule.cron ScheduleTrigger.cron", { widget: CronField }],
  ["Schedule.timezone ScheduleTrigger.timezone", { widget: TimezoneField }],
  ["Schedule.input Event.input", { widget: JsonField, label: "Runtime input" }],
  [
    "Schedule.inputMode Event.inputMode",
    { widget: InputModeField, when: (parent) => !!asObject(parent.target).jobTemplate },
  ],
  ["Schedule.paused ScheduleTrigger.paused", { when: never }],
  ["Component.source CodeStep.source", { widget: PythonField }],
  ["JobOptions.input", { widget: JsonField, label: "Template input" }],
  ["AgentStep.outputSchema", { widget: JsonField }],
  [
    ":pem Agent.instructions AgentStep.prompt RouterStep.prompt ApprovalStep.message",
    { widget: ProseField },
  ],
  ["Agent.tools", { widget: AgentToolsField }],
  ["ToolStep.tool AgentTool.tool", { widget: ToolField }],
  ["ToolStep.with", { widget: ToolInputField }],
  ["Database.columns", { widget: ColumnsField }],
  ["Database.unique", { label: "Keys of several columns" }],
  ["Rule.column", { widget: ColumnField }],
  [
    "DatabaseStep.match",
    { widget: RulesField, when: when("operation", "read", "update", "upsert", "delete") },
  ],
  [
    "DatabaseStep.values",
    { widget: RowValuesField, when: when("operation", "insert", "update", "upsert") },
  ],
  [
    "DatabaseStep.orderBy DatabaseStep.limit DatabaseStep.cursor",
    { when: when("operation", "read") },
  ],
  ["DatabaseStep.returning", { when: when("operation", "insert", "update", "upsert", "delete") }],
  ["ProjectStep.file", { when: when("operation", "save") }],
  ["ProjectStep.limit", { when: when("operation", "get") }],
  ["ConditionStep.where Case.where", { label: "If" }],
  ["FilterStep.where", { label: "Keep each item if" }],
  ["Case.name Route.name ForEachStep.as", { widget: LiteralField }],
  ["ApprovalStep.timeout", { description: "Seconds until it takes the branch `timeout`." }],
  [
    "WaitStep.timeout",
    { description: "Seconds until it takes the branch `timeout`.", when: ({ event }) => !!event },
  ],
  ["Rule.op", { label: "Operator" }],
  ["Connection.oauth2", { label: "OAuth 2" }],
  ["Toolset.openapi", { label: "OpenAPI" }],
  ["OpenApi.documentFile", { when: never }],
  ["JobTemplate.timeout", { description: "In seconds." }],
];

const OWNED =
  "Automation JobTemplate Component Schedule Event Provider Database Project Agent Connection Toolset";

export const HINTS = Object.fromEntries<Hint>([
  ...ROWS.flatMap(([fields, hint]) => fields.split(" ").map((field) => [field, hint] as const)),
  ...OWNED.split(" ").map((model) => [`${model}.owner`, { widget: AccountField }] as const),
]);

export const ALTERNATIVES: Record<string, string[]> = {
  Target: ["jobTemplate", "automation", "agent", "operation"],
  Operation: ["publishEvent", "sendWebhook", "purgeHistory"],
  WaitStep: ["seconds", "until", "event"],
  Toolset: ["openapi", "mcp"],
  AgentTool: ["tool", "automation"],
};
