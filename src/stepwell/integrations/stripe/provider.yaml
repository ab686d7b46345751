kind: Provider
name: stripe
signature:
  header: Stripe-Signature
  prefix: v1=
  timestamp: {header: Stripe-Signature, prefix: t=}
  beforeBody: "{{timestamp}}."
event: [item.type]
id: item.id
defaults: {api: https://api.stripe.com}
subscribe:
  request:
    method: POST
    url: "{{with.api}}/v1/webhook_endpoints"
    headers:
      Authorization: Bearer {{token}}
      Content-Type: application/x-www-form-urlencoded
    body: {url: "{{url}}", "enabled_events[]": "{{events.exact}}"}
  secret: body.secret
  cancel:
    method: DELETE
    url: "{{with.api}}/v1/webhook_endpoints/{{id}}"
    headers:
      Authorization: Bearer {{token}}
