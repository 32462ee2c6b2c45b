{{- if and (gt (int .Values.replicas) 1) (not .Values.postgres) }}
{{- fail "more than one replica needs postgres: true" }}
{{- end }}
{{- if and .Values.postgres (not .Values.secretName) }}
{{- fail "postgres needs secretName: a Secret with the entries `database` and `secret`" }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "trunkline.labels" . | nindent 4 }}
spec:
  serviceName: {{ .Release.Name }}
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "trunkline.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "trunkline.labels" . | nindent 8 }}
    spec:
      # Stdio servers could read the token.
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      # The pause of preStop, limits.shutdown_grace, and 10 seconds more.
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: gateway
          image: {{ required "set image to where you pushed the gateway's image" .Values.image | quote }}
          args: [serve]
          ports:
            - { name: gateway, containerPort: 8808 }
          env:
            # The volume's own folder belongs to root.
            - { name: TRUNKLINE_STATE_DIR, value: /var/lib/trunkline/state }
            - { name: HOME, value: /var/lib/trunkline/state }
            {{- if .Values.postgres }}
            - { name: TRUNKLINE_DATABASE_FILE, value: /secrets/database }
            - { name: TRUNKLINE_SECRET_FILE, value: /secrets/secret }
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          readinessProbe:
            exec: { command: [trunkline, health] }
            periodSeconds: 5
            timeoutSeconds: 6
          lifecycle:
            # Lets the Service drop the pod first, since an idle gateway exits at once.
            preStop:
              exec: { command: [sleep, "5"] }
          resources: {{ toJson .Values.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /var/lib/trunkline }
            - { name: config, mountPath: /etc/trunkline, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            {{- if .Values.secretName }}
            - { name: secrets, mountPath: /secrets, readOnly: true }
            {{- end }}
            {{- if .Values.tlsSecretName }}
            - { name: tls, mountPath: /tls, readOnly: true }
            {{- end }}
      volumes:
        - { name: config, configMap: { name: {{ .Release.Name }} } }
        - { name: tmp, emptyDir: {} }
        {{- with .Values.secretName }}
        - { name: secrets, secret: { secretName: {{ quote . }} } }
        {{- end }}
        {{- with .Values.tlsSecretName }}
        - { name: tls, secret: { secretName: {{ quote . }} } }
        {{- end }}
  volumeClaimTemplates:
    - metadata: { name: state }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ .Values.storage.size }} }
