{{- if not .Values.rbacOnly }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "pendingbot.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  progressDeadlineSeconds: {{ add .Values.startupSeconds 300 }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "pendingbot.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "pendingbot.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (toJson .Values.config | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "pendingbot.name" . }}
      {{- with include "pendingbot.priorityClass" . }}
      priorityClassName: {{ . }}
      {{- end }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pendingbot
          {{- with .Values.image }}
          image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args: [run, --config, /etc/pendingbot/config.yaml{{ if not .Values.slack.enabled }}, --no-slack{{ end }}]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            {{- if .Values.slack.enabled }}
            {{- range list "SLACK_BOT_TOKEN" "SLACK_APP_TOKEN" "SLACK_SIGNING_SECRET" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: {name: {{ $.Values.slack.existingSecret | quote }}, key: {{ . }}, optional: {{ ne . "SLACK_BOT_TOKEN" }}}
            {{- end }}
            {{- end }}
            {{- if .Values.kubeconfig.existingSecret }}
            - name: KUBECONFIG
              value: /etc/pendingbot/own-cluster.yaml:/etc/kubeconfig/config
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          # Only readiness waits for the first sync: a cluster that is down is no reason to restart.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: {{ div .Values.startupSeconds 5 }}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/pendingbot, readOnly: true}
            {{- if include "pendingbot.metricsSecret" . }}
            - {name: metrics, mountPath: /etc/metrics, readOnly: true}
            {{- end }}
            {{- if .Values.kubeconfig.existingSecret }}
            - {name: kubeconfig, mountPath: /etc/kubeconfig, readOnly: true}
            # The Kubernetes client writes a kubeconfig's inline certificates to files.
            - {name: tmp, mountPath: /tmp}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "pendingbot.name" . }}}
        {{- with include "pendingbot.metricsSecret" . }}
        - name: metrics
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- with .Values.kubeconfig.existingSecret }}
        - name: kubeconfig
          secret: {secretName: {{ quote . }}}
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        {{- end }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        # Preferred, not required: a required rule would leave the bot Pending when nodes are scarce.
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- range $key, $weight := dict "kubernetes.io/hostname" 100 "topology.kubernetes.io/zone" 50 }}
            - weight: {{ $weight }}
              podAffinityTerm:
                topologyKey: {{ $key }}
                labelSelector:
                  matchLabels:
                    {{- include "pendingbot.labels" $ | nindent 20 }}
            {{- end }}
        {{- end }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with $value }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
{{- end }}
