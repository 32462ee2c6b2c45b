apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "trunkline.labels" . | nindent 4 }}
data:
  gateway.toml: |
    {{- tpl .Values.config . | nindent 4 }}
    {{- if .Values.tlsSecretName }}
    [tls]
    certificate = "/tls/tls.crt"
    key = "/tls/tls.key"
    {{- end }}
