# The bot's configuration file, passed through. RBAC follows it: a fix gets its verb and its
# admission policy only when it is enabled and there are approvers.
config: {}
#  watchdog: {channel: C0123}
#  fixes: {approvers: [U0123, S0456], enabled: [uncordon, recreate-pod]}

image:
  repository: pendingbot # build the Dockerfile and push it to your own registry
  tag: "" # default: the chart's appVersion
  digest: "" # wins over the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

slack:
  enabled: true # false writes alerts to the log and needs no Secret
  # Keys: SLACK_BOT_TOKEN, with SLACK_APP_TOKEN (Socket Mode) or SLACK_SIGNING_SECRET (HTTP).
  existingSecret: pendingbot-slack

kubeconfig:
  existingSecret: "" # for further clusters; key: config

# Which entry of config.clusters this release is installed in. Default: the first.
clusterName: ""
# Install only the account, its RBAC and the policies, in a cluster that a bot elsewhere watches.
rbacOnly: false

admissionPolicy:
  enabled: true # needs Kubernetes 1.30; without it a fix's verb is not narrowed

serviceAccount:
  annotations: {}

replicas: 2
# About twice what the benchmark needs for one cluster of 5,000 nodes in a storm: see docs/performance.md.
resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 1Gi}
startupSeconds: 600 # how long a pod may take to become healthy

priorityClass:
  create: true
  name: "" # with create: false, an existing class, or none
  value: 1000000
  preemptionPolicy: PreemptLowerPriority

podDisruptionBudget:
  enabled: true

affinity: {} # default: prefer separate nodes, then separate zones
nodeSelector: {}
tolerations: []
podAnnotations: {}
podLabels: {}
extraEnv: [] # such as HTTPS_PROXY

service:
  enabled: false # implied by ingress and serviceMonitor
  annotations: {}

ingress: # for Slack over HTTP; exposes /slack/events only
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

metrics:
  # Only a scraper with this token gets workloads' names; key: token.
  existingSecret: "" # default: the chart makes one for serviceMonitor or prometheusRule

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

prometheusRule: # pages for a workload that is down; see docs/deploying.md
  enabled: false
  labels: {} # of the object, for your Prometheus's ruleSelector
  selector: "" # label matchers for the bot's series, such as job="bots"; default: the ServiceMonitor's
  alertLabels:
    down: {severity: critical}
    degraded: {severity: warning} # also a Job or a bare pod that is stuck
    bot: {severity: warning} # the bot is absent, or cannot reach Slack
