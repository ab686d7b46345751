# An ingestion chain: an upload, a filtered event, a job, and an output file.
#
#   stepwell upload day.csv settlements/in/ --metadata '{"pipeline": "settlements"}'
#   stepwell get storage
kind: ServiceAccount
name: settlements
grants:
  - job-template:settle:run
  - storage:settlements/in/*:read
  - storage:settlements/out/*:write
---
kind: Component
name: settle
sourceFile: settle.py
---
kind: JobTemplate
name: settle
component: settle
principal: {mode: serviceAccount, name: settlements}
---
kind: Event
name: settlement-files
type: STORAGE_CREATED
filter:
  and:
    - {field: message.mimeType, op: eq, value: text/csv}
    - {field: message.metadata.pipeline, op: eq, value: settlements}
target: {jobTemplate: settle}
