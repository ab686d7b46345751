# Not part of the kustomization. Apply it to the namespace of a Temporal or an object store that
# serves Stepwell alone: kubectl apply --namespace temporal --filename only-stepwell.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-stepwell
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: stepwell}
          podSelector:
            matchLabels: {app.kubernetes.io/name: stepwell}
