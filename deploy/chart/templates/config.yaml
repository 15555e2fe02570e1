{{- if not .Values.rbacOnly }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "pendingbot.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- $http := dict "listen" "0.0.0.0:8080" }}
    {{- if include "pendingbot.metricsSecret" . }}
      {{- $_ := set $http "metricsTokenFile" "/etc/metrics/token" }}
    {{- end }}
    {{- merge (dict "http" $http) .Values.config | toYaml | nindent 4 }}
  {{- if .Values.kubeconfig.existingSecret }}
  {{- if not .Values.config.clusters }}
    {{- fail "kubeconfig.existingSecret is set, but config.clusters lists no cluster" }}
  {{- end }}
  # First in KUBECONFIG, so that an entry with no context is this cluster, whatever the Secret calls current.
  own-cluster.yaml: |
    apiVersion: v1
    kind: Config
    current-context: pendingbot-own-cluster
    contexts:
      - name: pendingbot-own-cluster
        context: {cluster: pendingbot-own-cluster, user: pendingbot-own-cluster, namespace: {{ quote .Release.Namespace }}}
    clusters:
      - name: pendingbot-own-cluster
        cluster:
          server: https://kubernetes.default.svc
          certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
    users:
      - name: pendingbot-own-cluster
        user: {tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token}
  {{- end }}
{{- end }}
