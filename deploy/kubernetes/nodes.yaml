# The nodes store no data, but need stable names. A pod that restarts under its
# name evicts its crashed instance from the roster; under a new name, edits would
# return 202 until the old lease expired, an hour later.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: terse
spec:
  replicas: 3
  serviceName: terse-nodes
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {app.kubernetes.io/name: terse}
  template:
    metadata:
      labels: {app.kubernetes.io/name: terse}
    spec:
      # drain_delay, 10 seconds for requests, 12 to flush clicks and deregister, and 2 for the access log.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: terse}
      containers:
        - name: terse
          image: terse
          env:
            - {name: TERSE_CONFIG, value: /etc/terse/terse.toml}
            - name: TERSE_NODE_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: http, containerPort: 8080}
          # A first start creates the keyspaces. No probe fails because a store is down.
          startupProbe:
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
          # A restart empties the cache, so it is a last resort.
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/terse, readOnly: true}
            - {name: secrets, mountPath: /run/secrets/terse, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: terse}}
        - {name: secrets, secret: {secretName: terse, defaultMode: 0440}}
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: terse
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: terse}
