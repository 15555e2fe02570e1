{{- $name := include "pendingbot.metricsSecret" . }}
{{- if and $name (not .Values.rbacOnly) (not .Values.metrics.existingSecret) }}
apiVersion: v1
kind: Secret
{{ include "pendingbot.suffixedMetadata" (dict "root" . "suffix" "metrics" "namespace" .Release.Namespace) }}
data:
  # An upgrade keeps it. If it does change, the bot and Prometheus both read the new one with no restart.
  token: {{ dig "data" "token" (randAlphaNum 40 | b64enc) (lookup "v1" "Secret" .Release.Namespace $name) | quote }}
{{- end }}
