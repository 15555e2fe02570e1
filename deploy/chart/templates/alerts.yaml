{{- if and (not .Values.rbacOnly) .Values.prometheusRule.enabled }}
{{- $rule := .Values.prometheusRule }}
{{- if not (or $rule.selector .Values.serviceMonitor.enabled) }}
  {{- fail "prometheusRule needs serviceMonitor.enabled, or a prometheusRule.selector for your own scrape job" }}
{{- end }}
{{- $job := printf "job=%q" (include "pendingbot.name" .) }}
{{- $bot := $rule.selector | default (printf "%s, namespace=%q" $job .Release.Namespace) }}
{{- $down := include "pendingbot.shortWorkloads" (dict "impact" "down" "selector" ($rule.selector | default $job)) }}
{{- $degraded := include "pendingbot.shortWorkloads" (dict "impact" "degraded" "selector" ($rule.selector | default $job)) }}
{{- $stuck := include "pendingbot.shortWorkloads" (dict "impact" "unknown" "selector" ($rule.selector | default $job)) }}
{{- $botLabels := merge (deepCopy $rule.alertLabels.bot) (dict "namespace" .Release.Namespace) }}
{{- $subject := "{{ $labels.workload }} in {{ $labels.namespace }}{{ with $labels.cluster }} ({{ . }}){{ end }}" }}
{{- $ask := "In Slack, /pending {{ $labels.workload }} {{ $labels.namespace }} says why, and what would fix it." }}
{{- $doctor := printf "kubectl -n %s exec deploy/%s -- pendingbot doctor --config /etc/pendingbot/config.yaml" .Release.Namespace (include "pendingbot.name" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "pendingbot.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "pendingbot.labels" . | fromYaml) $rule.labels | toYaml | nindent 4 }}
spec:
  groups:
    - name: pendingbot
      rules:
        # These three have no `for`: the gauge appears only once a workload has waited for watchdog.pendingFor.
        - alert: PendingbotWorkloadDown
          expr: |
            {{- $down | nindent 12 }}
          labels: {{ toJson $rule.alertLabels.down }}
          annotations:
            summary: {{ printf "%s is down: it is short of pods, and none serves." $subject | quote }}
            description: {{ quote $ask }}
        - alert: PendingbotWorkloadDegraded
          expr: |
            {{- $degraded | nindent 12 }}
            unless
            {{- $down | nindent 12 }}
          labels: {{ toJson $rule.alertLabels.degraded }}
          annotations:
            summary: {{ printf "%s is degraded: it is short of pods." $subject | quote }}
            description: {{ quote $ask }}
        # A Job, a bare pod or an operator's pods, which have no replicas to count.
        - alert: PendingbotWorkloadStuck
          expr: |
            {{- $stuck | nindent 12 }}
          labels: {{ toJson $rule.alertLabels.degraded }}
          annotations:
            summary: {{ printf "%s is stuck: its pods do not start." $subject | quote }}
            description: {{ quote $ask }}
        # It fires before the alerts above resolve for lack of data.
        - alert: PendingbotAbsent
          expr: {{ printf "sum(absent(pendingbot_leader{%s}))" $bot | quote }}
          for: 3m
          labels: {{ toJson $botLabels }}
          annotations:
            summary: No replica of pendingbot can be scraped, so nothing tells of workloads that are short of pods.
            description: {{ printf "kubectl -n %s describe deploy/%s" .Release.Namespace (include "pendingbot.name" .) | quote }}
        {{- if .Values.slack.enabled }}
        # Only the leader posts alerts, so another replica that reaches Slack is no help.
        - alert: PendingbotSlackUnreachable
          expr: |
            max(pendingbot_slack_reachable{ {{- $bot -}} }) == 0
            or
            max(pendingbot_slack_reachable{ {{- $bot -}} } and on (instance) pendingbot_leader{ {{- $bot -}} } == 1) == 0
          for: 5m
          labels: {{ toJson $botLabels }}
          annotations:
            summary: pendingbot cannot reach Slack, so its alerts are not posted.
            description: {{ quote $doctor }}
        - alert: PendingbotSocketDisconnected
          expr: {{ printf "max(pendingbot_socket_connected{%s}) == 0" $bot | quote }}
          for: 5m
          labels: {{ toJson $botLabels }}
          annotations:
            summary: No replica of pendingbot has a socket to Slack, so commands and buttons get no answer.
            description: {{ quote $doctor }}
        {{- end }}
{{- end }}
