# Where you pushed the image of docker/Dockerfile. It is required: no image is published.
image: ""
imagePullSecrets: []

# More than one needs `postgres`.
replicas: 1

# gateway.toml, as a Helm template. A change is loaded without a restart.
config: |
  allowed_hosts = ["{{ .Release.Name }}", "{{ .Release.Name }}.{{ .Release.Namespace }}.svc"]

# A Secret of yours. Its entries are files in /secrets, for "${file:/secrets/NAME}".
secretName: ""
# Keeps the state in PostgreSQL. The Secret then needs the entries `database` and `secret`.
postgres: false
# A Secret of type kubernetes.io/tls. With it the gateway serves HTTPS.
tlsSecretName: ""

env: []
resources: {}
service:
  type: ClusterIP
  port: 8808
# Each replica's volume.
storage:
  size: 10Gi
  className: ""
