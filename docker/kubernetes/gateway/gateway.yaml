apiVersion: apps/v1
kind: Deployment
metadata:
  name: gazeline
spec: # the autoscaler sets `replicas`
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {app.kubernetes.io/name: gazeline}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gazeline}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 75 # the drain, then a body's time to arrive and its deadline
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: gazeline}
      containers:
        - name: gateway
          image: gazeline:0.2.0 # from docker/gateway.Dockerfile
          ports:
            - {name: http, containerPort: 8000}
          envFrom:
            - secretRef: {name: gazeline}
          env:
            - {name: GAZELINE_DRAIN_S, value: "10"}
            - {name: GAZELINE_MAX_PIXELS, value: "50000000"}
          resources: # the limit on CPU also sets the number of workers
            requests: {cpu: "1", memory: 512Mi}
            limits: {cpu: "1", memory: 2Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 64Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: gazeline
spec:
  selector: {app.kubernetes.io/name: gazeline}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gazeline
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: gazeline}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gazeline
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gazeline}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    scaleDown: # slowly, since the streams of each pod that goes must reconnect
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
