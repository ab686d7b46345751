# Something of every kind, for the tour of the pages. $suffix keeps the names apart from other tests'.
kind: ServiceAccount
name: exporter$suffix
roles: [AUTOMATION_RUNNER]
budget: {credits: 50000000, per: month}
---
kind: User
name: reviewer$suffix
email: reviewer@example.com
roles: [AUTOMATION_READ]
---
kind: Database
name: orders$suffix
description: Every order line that was paid for
columns:
  sku: {type: text, unique: true}
  orderId: {type: integer}
  price: {type: decimal}
---
kind: Project
name: invoices$suffix
---
kind: Connection
name: mail$suffix
oauth2: {preset: google, clientId: stepwell}
---
kind: Agent
name: triager$suffix
model: openai:gpt-4o-mini
baseUrl: $receiver/v1
instructions: Sort orders by how likely they are to be fraud.
tools: [http]
---
kind: Component
name: export$suffix
source: |
  def main(api):
      print("Exporting", api.input("templateInputs"))
      if api.input("day") is None:
          raise ValueError("No day was given")
      return {"day": api.input("day"), "rows": 1280}
---
kind: JobTemplate
name: nightly-export$suffix
description: Sends the day's orders to the ledger
component: export$suffix
principal: {mode: serviceAccount, name: exporter$suffix}
options:
  input: {format: csv, scope: partial}
  concurrency: {key: ledger$suffix, limit: 3}
  retry: {maxAttempts: 2, minBackoff: 0}
---
kind: Schedule
name: leap-day-export$suffix
cron: 30 9 29 2 *
timezone: Europe/Warsaw
target: {jobTemplate: nightly-export$suffix}
input: {scope: full}
---
kind: Automation
name: fulfil-order$suffix
description: Stores a paid order, and tells the warehouse
trigger:
  mode: webhook
  demoData:
    id: 7204631852907716613
    total: 1250
    customer: {email: buyer@example.com, country: PL}
    lines: [{sku: DESK-140, price: "980.00"}, {sku: LAMP-02, price: "270.00"}]
steps:
  - id: is_large
    type: condition
    where: {field: trigger.total, op: gte, value: 1000}
  - id: assess
    type: agent
    after: [is_large.true]
    agent: triager$suffix
    prompt: "Is this order from {{trigger.customer.country}} risky?"
  - id: review
    type: approval
    approvers: [admin]
    message: "Ship order {{trigger.id}}? {{steps.assess.output.text}}"
  - id: each_line
    type: for_each
    after: [is_large.false]
    items: "{{trigger.lines}}"
    as: line
    steps:
      - id: store
        type: database
        database: orders$suffix
        operation: upsert
        values: {sku: "{{line.sku}}", orderId: "{{trigger.id}}", price: "{{line.price}}"}
  - id: ship
    type: tool
    after: [review.approved, each_line]
    join: any
    tool: http
    with: {method: POST, url: "$receiver/shipments", body: {order: "{{trigger.id}}"}}
---
kind: Event
name: large-payments$suffix
type: CUSTOM_ORDER_PAID$suffix
filter: {field: message.total, op: gte, value: 100}
target: {jobTemplate: nightly-export$suffix}
