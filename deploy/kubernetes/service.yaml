# Metrics are left out, so that no Ingress can expose them. Scrape the pods.
apiVersion: v1
kind: Service
metadata:
  name: countersign
spec:
  selector: {app.kubernetes.io/name: countersign}
  ports:
    - {name: http, port: 80, targetPort: http}
