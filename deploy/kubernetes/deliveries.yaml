apiVersion: apps/v1
kind: Deployment
metadata:
  name: deliveries
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: stepwell, app.kubernetes.io/component: deliveries}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stepwell, app.kubernetes.io/component: deliveries}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: stepwell
          image: stepwell
          args: [worker, --only, deliveries, --port, "8470"]
          envFrom:
            - configMapRef: {name: stepwell}
            - secretRef: {name: stepwell}
          ports:
            - {name: http, containerPort: 8470}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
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
