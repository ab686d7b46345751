apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: stepwell, app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stepwell, app.kubernetes.io/component: api}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: migrate # Pods take turns, and all but the first find nothing to do.
          image: stepwell
          args: [migrate]
          envFrom:
            - configMapRef: {name: stepwell}
            - secretRef: {name: stepwell}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: stepwell
          image: stepwell
          args: [api, --port, "8470", --grpc-port, "8471"]
          envFrom:
            - configMapRef: {name: stepwell}
            - secretRef: {name: stepwell}
          ports:
            - {name: http, containerPort: 8470}
            - {name: grpc, containerPort: 8471}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # Not /readyz: while Temporal is down, the API still accepts work and inbound webhooks.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          lifecycle:
            preStop: {sleep: {seconds: 5}} # Until no proxy sends it requests.
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: {app.kubernetes.io/name: stepwell, app.kubernetes.io/component: api}
  ports:
    - {name: http, port: 8470, targetPort: http}
    - {name: grpc, port: 8471, targetPort: grpc, appProtocol: kubernetes.io/h2c}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: stepwell, app.kubernetes.io/component: api}
