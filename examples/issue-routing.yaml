# Has a model route GitHub `issues` webhook payloads. Point `baseUrl` at your own server, or let
# scripts/route_issues.py serve a very small model: see docs/assistants.md.
kind: Agent
name: issue-reader
model: openai:SmolLM2-135M-Instruct
baseUrl: http://127.0.0.1:8080/v1
instructions: You sort the issues of a software project by what they are about.
temperature: 0
maxOutputTokens: 64
---
kind: Automation
name: issue-routing
description: Picks a queue for an issue from its title and text.
trigger:
  demoData:
    issue: {title: Export crashes on an empty report, body: It stops with a traceback.}
steps:
  - id: route
    type: router
    agent: issue-reader
    prompt: |
      Title: {{trigger.issue.title}}
      Text: {{trigger.issue.body | default("")}}
    routes:
      - {name: bug, description: "The program crashes, or gives a wrong result"}
      - {name: documentation, description: The README or the manual should change}
      - {name: dependencies, description: A package should be updated}
      - {name: question, description: Someone asks for help}

  - id: maintainers
    type: set
    after: [route.bug, route.dependencies]
    values: {queue: maintainers}

  - id: writers
    type: set
    after: [route.documentation]
    values: {queue: writers}

  - id: support
    type: set
    after: [route.question, route.default]
    values: {queue: support}
