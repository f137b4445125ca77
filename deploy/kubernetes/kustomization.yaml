apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [nodes.yaml, services.yaml]

# A change to the file renames the ConfigMap, which triggers a rolling restart.
configMapGenerator:
  - {name: terse, files: [terse.toml]}

# The registry to which you pushed the result of `make image`.
images:
  - {name: terse, newName: registry.example/terse, newTag: v1.0.0}
