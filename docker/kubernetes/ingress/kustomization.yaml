# A way in from outside, over TLS. Patch in your host name, and make the Secret `gazeline-tls`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [ingress.yaml]
