# frameseam in place of imgproxy, with one GPU for each pod. It needs NVIDIA's device plugin, an image
# that you have built from the Dockerfile, and a secret:
#
#   kubectl create secret generic frameseam --from-literal=IMGPROXY_KEY=… --from-literal=IMGPROXY_SALT=…
apiVersion: apps/v1
kind: Deployment
metadata:
  name: frameseam
spec:
  replicas: 2
  strategy:
    # A new pod would otherwise wait for a spare GPU.
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  selector:
    matchLabels: { app: frameseam }
  template:
    metadata:
      labels: { app: frameseam }
    spec:
      # A service named imgproxy or frameseam would otherwise set variables that begin with its name.
      enableServiceLinks: false
      # It goes on serving for 5 seconds after SIGTERM, and then has 20 to finish.
      terminationGracePeriodSeconds: 30
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: frameseam
          image: registry.example.com/frameseam:0.2.0
          # With `cuda`, a pod that has no GPU fails, and does not go on slowly without one.
          args: [serve, --imgproxy, --backend=cuda, --metrics-bind=0.0.0.0:9090]
          envFrom:
            - secretRef: { name: frameseam }
          env:
            - { name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility,video" }
            - { name: IMGPROXY_USE_S3, value: "true" }
            - { name: IMGPROXY_ALLOWED_SOURCES, value: "s3://photos/" }
            - { name: IMGPROXY_AUTO_AVIF, value: "true" }
            - { name: IMGPROXY_AUTO_WEBP, value: "true" }
          ports:
            - { name: http, containerPort: 8080 }
            - { name: metrics, containerPort: 9090 }
          # It answers once the driver has compiled the kernels, which takes longer on fewer cores.
          startupProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 1
            failureThreshold: 90
          readinessProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 2
          # /health fails when the GPU is lost, and only a new process can use it again.
          livenessProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: { cpu: "8", memory: 16Gi }
            # The budget of memory follows this limit.
            limits: { memory: 16Gi, nvidia.com/gpu: 1 }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: kernels, mountPath: /var/cache/frameseam }
            - { name: temporary, mountPath: /tmp }
      volumes:
        - { name: kernels, emptyDir: {} }
        - { name: temporary, emptyDir: { sizeLimit: 1Gi } }
---
apiVersion: v1
kind: Service
metadata:
  name: frameseam
spec:
  selector: { app: frameseam }
  ports:
    - { name: http, port: 80, targetPort: http }
