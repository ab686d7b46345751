# Nothing reaches Stepwell's pods but from a namespace with one of these two labels.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: monitoring
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: stepwell}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {stepwell-monitoring: "true"}
      ports: [{port: http}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: clients
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: stepwell, app.kubernetes.io/component: api}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {stepwell-client: "true"}
      ports: [{port: http}, {port: grpc}]
