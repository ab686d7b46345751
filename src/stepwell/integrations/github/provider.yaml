kind: Provider
name: github
signature: {header: X-Hub-Signature-256, prefix: sha256=}
formField: payload
event: [headers.x-github-event, item.action]
id: headers.x-github-delivery
defaults: {api: https://api.github.com}
subscribe:
  request:
    method: POST
    url: "{{with.api}}/repos/{{with.repository}}/hooks"
    headers: &headers
      Authorization: Bearer {{token}}
      Accept: application/vnd.github+json
    body:
      name: web
      events: "{{events.families}}"
      config: {url: "{{url}}", content_type: json, secret: "{{secret}}"}
  cancel:
    method: DELETE
    url: "{{with.api}}/repos/{{with.repository}}/hooks/{{id}}"
    headers: *headers
