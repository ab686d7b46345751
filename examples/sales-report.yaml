# A job: Python in a sandbox, with a template that holds its settings.
#
#   stepwell run job-template/sales-report --input '{"region": "north"}' --wait
kind: Component
name: sales-report
sourceFile: sales_report.py
---
kind: JobTemplate
name: sales-report
component: sales-report
timeout: 60
options:
  input:
    sales:
      - {region: north, amount: "1200.50"}
      - {region: south, amount: "310.00"}
      - {region: north, amount: "99.95"}
