# Stepwell alone: bring PostgreSQL, Temporal and a bucket. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stepwell
resources: [api.yaml, runs.yaml, jobs.yaml, deliveries.yaml, network.yaml]
images:
  - {name: stepwell, newName: registry.example.com/stepwell, newTag: 0.1.0}
configMapGenerator:
  - name: stepwell
    literals:
      - STEPWELL_PUBLIC_URL=https://stepwell.example.com
      - STEPWELL_STORAGE=s3://example-bucket/stepwell
      - AWS_REGION=us-east-1
      - TEMPORAL_ADDRESS=temporal-frontend.temporal.svc:7233
      - TEMPORAL_NAMESPACE=stepwell
      # Your cluster's service and pod ranges, and your object store if it is outside them.
      - STEPWELL_EGRESS_DENY=10.96.0.0/12,10.244.0.0/16
      # Where your ingress connects from. Otherwise all visitors share one limit on wrong passwords.
      - FORWARDED_ALLOW_IPS=10.244.0.0/16
