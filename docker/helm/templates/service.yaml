apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "trunkline.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "trunkline.labels" . | nindent 4 }}
  ports:
    - name: {{ if .Values.tlsSecretName }}https{{ else }}http{{ end }}
      port: {{ .Values.service.port }}
      targetPort: gateway
