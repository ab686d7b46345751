kind: Provider
name: standard-webhooks
signature:
  header: Webhook-Signature
  separator: " "
  prefix: "v1,"
  encoding: base64
  key: base64
  timestamp: {header: Webhook-Timestamp}
  beforeBody: "{{headers.webhook-id}}.{{timestamp}}."
event: [item.type]
id: headers.webhook-id
