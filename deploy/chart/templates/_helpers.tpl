{{- define "pendingbot.name" -}}
{{- if contains "pendingbot" .Release.Name }}{{ .Release.Name }}{{ else }}{{ printf "%s-pendingbot" .Release.Name | trunc 63 }}{{ end }}
{{- end }}

{{- define "pendingbot.labels" -}}
app.kubernetes.io/name: pendingbot
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The name, namespace and labels of an object in the release's namespace. */}}
{{- define "pendingbot.metadata" -}}
name: {{ include "pendingbot.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "pendingbot.labels" . | nindent 2 }}
{{- end }}

{{/* A role and its binding to the bot's account. Takes root, suffix, rules, and a namespace unless cluster-wide. */}}
{{- define "pendingbot.grant" -}}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "pendingbot.suffixedMetadata" . }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "pendingbot.suffixedMetadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ include "pendingbot.name" .root }}-{{ .suffix }}
subjects:
  - kind: ServiceAccount
    name: {{ include "pendingbot.name" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{- define "pendingbot.suffixedMetadata" -}}
metadata:
  name: {{ include "pendingbot.name" .root }}-{{ .suffix }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "pendingbot.labels" .root | nindent 4 }}
{{- end }}

{{- define "pendingbot.priorityClass" -}}
{{- .Values.priorityClass.name | default (ternary (include "pendingbot.name" .) "" .Values.priorityClass.create) }}
{{- end }}

{{/* The Secret with the token that shows a scraper the workloads' names, or nothing if the chart sets up no scrape. */}}
{{- define "pendingbot.metricsSecret" -}}
{{- $made := ternary (printf "%s-metrics" (include "pendingbot.name" .)) "" (or .Values.serviceMonitor.enabled .Values.prometheusRule.enabled) }}
{{- .Values.metrics.existingSecret | default $made }}
{{- end }}
