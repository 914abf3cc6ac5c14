# Two replicas on a PostgreSQL that you provide. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: countersign
resources: [deployment.yaml, service.yaml, disruption-budget.yaml]
# The generated name changes with the file, which restarts the pods.
configMapGenerator:
  - name: countersign
    files: [countersign.yaml]
images:
  - name: countersign
    newName: countersign # where you pushed the image
    newTag: dev
