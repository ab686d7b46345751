kind: Provider
name: slack
signature:
  header: X-Slack-Signature
  prefix: v0=
  timestamp: {header: X-Slack-Request-Timestamp}
  beforeBody: "v0:{{timestamp}}:"
challenge:
  when: {field: body.type, op: eq, value: url_verification}
  respond: {challenge: "{{body.challenge}}"}
formField: payload
# A delivery has one of these: an event, or a slash command.
event: [item.event.type, item.event.subtype, item.command]
id: item.event_id
