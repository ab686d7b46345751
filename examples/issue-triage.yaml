# Sorts GitHub `issues` webhook payloads into queues.
#
#   stepwell run automation/issue-triage --input @payload.json --wait
kind: Automation
name: issue-triage
description: Picks a queue and a priority for an issue, and drafts a first reply.
trigger:
  mode: manual
  demoData:
    action: opened
    repository: {full_name: example/widgets}
    issue:
      number: 42
      title: Export crashes on an empty report
      body: ""
      state: open
      labels: [{name: bug}]
      assignees: []
steps:
  # Some payloads, such as those for pinning, carry no state or labels.
  - id: actionable
    type: condition
    where:
      and:
        - {field: trigger.action, op: notIn, value: [deleted, closed, locked, pinned, unpinned]}
        - {field: trigger.issue.state, op: eq, value: open}

  - id: ignore
    type: set
    after: [actionable.false]
    values: {queue: none, priority: none, reply: null}

  - id: kind
    type: switch
    after: [actionable.true]
    cases:
      - name: pull-request
        where: {field: trigger.issue.pull_request, op: exists}
      - name: bug
        where: {field: "trigger.issue.labels[*].name", op: contains, value: bug}

  - id: review
    type: set
    after: [kind.pull-request]
    values: {queue: reviews, priority: normal, reply: null}

  - id: assess
    type: code
    after: [kind.bug]
    source: |
      import re

      def main(api):
          issue = api.input("issue")
          text = f"{issue['title']} {issue['body'] or ''}"
          if re.search(r"crash|data loss|security", text, re.IGNORECASE):
              priority = "high"
          elif re.search(r"spelling|typo", text, re.IGNORECASE):
              priority = "low"
          else:
              priority = "normal"
          reply = None if issue["body"] else "Thanks! Could you add the steps to reproduce this?"
          return {"queue": "bugs", "priority": priority, "reply": reply}

  - id: inbox
    type: set
    after: [kind.default]
    values: {queue: inbox, priority: normal, reply: null}

  # Every branch leads here, so this runs once, on the item of the branch that was taken.
  - id: triaged
    type: set
    after: [ignore, review, assess, inbox]
    perItem: true
    values:
      issue: "{{trigger.repository.full_name}}#{{trigger.issue.number}}"
      queue: "{{item.queue}}"
      priority: "{{item.priority}}"
      reply: "{{item.reply}}"
