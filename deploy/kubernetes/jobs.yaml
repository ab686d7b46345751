apiVersion: apps/v1
kind: Deployment
metadata:
  name: jobs
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: stepwell, app.kubernetes.io/component: jobs}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stepwell, app.kubernetes.io/component: jobs}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostUsers: false # procMount needs it.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: stepwell
          image: stepwell
          args: [worker, --only, jobs, --port, "8470"]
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
            limits: {memory: 6Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            procMount: Unmasked
            seccompProfile: {type: Localhost, localhostProfile: stepwell-worker.json}
            # Remove this line if your nodes have no AppArmor.
            appArmorProfile: {type: Localhost, localhostProfile: stepwell-worker}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: packages, mountPath: /var/cache/stepwell}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: packages, emptyDir: {}}
