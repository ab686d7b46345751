# Pages through one API, and posts the large orders to another, eight at a time.
#
#   stepwell run automation/sync-orders --wait \
#     --input '{"shop": "https://shop.example", "ledger": "https://ledger.example"}'
kind: Automation
name: sync-orders
strictVariables: true
steps:
  - id: pages
    type: loop
    initial: {body: {next: ""}}
    collect: true
    until: {field: steps.page.output.body.next, op: empty}
    steps:
      - id: page
        type: tool
        tool: http
        with: {url: "{{trigger.shop}}/orders?cursor={{loop.previous.body.next}}"}

  - id: orders
    type: code
    source: |
      def main(api):
          return [order for page in api.items for order in page["body"]["orders"]]

  - id: large
    type: filter
    where: {field: item.total, op: gte, value: 100}

  - id: post
    type: for_each
    concurrency: 8
    steps:
      - type: tool
        tool: http
        with:
          method: POST
          url: "{{trigger.ledger}}/entries"
          body: {order: "{{item.id}}", total: "{{item.total}}"}
