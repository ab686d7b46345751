# stepwell test examples
automation: sync-orders
tests:
  - name: reads every page, and posts only the large orders
    input: &addresses {shop: "https://shop.example", ledger: "https://ledger.example"}
    standIns:
      # A list gives one answer for each pass of the loop.
      page:
        - output: {body: {next: "a&b", orders: [{id: 1, total: 250}, {id: 2, total: 5}]}}
        - output: {body: {next: null, orders: [{id: 3, total: 100}]}}
      # This step has no id, so it is named by its position inside "post".
      post/1: {output: {status: 201}}
    expect:
      path: [pages, orders, large, post]
      requests:
        page[*].url:
          - https://shop.example/orders?cursor=
          - https://shop.example/orders?cursor=a%26b
        post/1[*].body: [{order: 1, total: 250}, {order: 3, total: 100}]

  - name: posts nothing if the shop fails on a later page
    input: *addresses
    standIns:
      page:
        - output: {body: {next: b, orders: [{id: 1, total: 250}]}}
        - error: The shop answered 503.
    expect:
      status: ERROR
      errors: {pages: The shop answered 503.}
      requests: {post/1: []}
