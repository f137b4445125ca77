# For your ingress or gateway.
apiVersion: v1
kind: Service
metadata:
  name: terse
spec:
  selector: {app.kubernetes.io/name: terse}
  ports:
    - {name: http, port: 80, targetPort: http}
---
# For Prometheus, which must also discover nodes that are not ready.
apiVersion: v1
kind: Service
metadata:
  name: terse-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: terse}
  ports:
    - {name: http, port: 8080, targetPort: http}
