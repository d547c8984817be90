# Gateways that run the networks themselves. They need the Secret `gazeline`: see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [gateway.yaml]
