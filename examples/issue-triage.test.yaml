# stepwell test examples
automation: issue-triage
tests:
  - name: a crash with no description is urgent, and gets a reply
    # With no input, a test runs on the demo data.
    expect:
      path: [actionable, kind, assess, triaged]
      branches: {kind: bug}
      outputs:
        triaged:
          issue: "example/widgets#42"
          queue: bugs
          priority: high
          reply: Thanks! Could you add the steps to reproduce this?

  - name: a pull request goes to review, whatever its labels
    input:
      action: opened
      repository: {full_name: example/widgets}
      issue: {number: 7, state: open, labels: [{name: bug}], pull_request: {}}
    expect:
      path: [actionable, kind, review, triaged]
      outputs: {triaged.queue: reviews}

  - name: a closed issue is ignored
    input:
      action: closed
      repository: {full_name: example/widgets}
      issue: {number: 7, state: closed}
    expect:
      path: [actionable, ignore, triaged]
      outputs: {triaged.queue: none}
