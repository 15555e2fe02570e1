{{- if and (not .Values.rbacOnly) (or .Values.service.enabled .Values.ingress.enabled .Values.serviceMonitor.enabled) }}
apiVersion: v1
kind: Service
metadata:
  {{- include "pendingbot.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  selector:
    {{- include "pendingbot.labels" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- if .Values.ingress.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "pendingbot.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - hosts: [{{ quote $.Values.ingress.host }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ quote .Values.ingress.host }}
      http:
        paths:
          - path: /slack/events
            pathType: Exact
            backend:
              service: {name: {{ include "pendingbot.name" . }}, port: {name: http}}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "pendingbot.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "pendingbot.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "pendingbot.labels" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      authorization:
        credentials: {name: {{ include "pendingbot.metricsSecret" . | quote }}, key: token}
      # A metric's cluster and namespace are those of the workload, which Prometheus must not rename.
      honorLabels: true
      # Thanos replaces cluster with an external label of that name, so the watched cluster gets a second label.
      metricRelabelings:
        - {action: replace, sourceLabels: [cluster], regex: (.+), targetLabel: watched_cluster}
        - {action: replace, sourceLabels: [exported_cluster], regex: (.+), targetLabel: watched_cluster}
{{- end }}
{{- end }}
