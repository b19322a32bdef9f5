{{/* The arguments of `traintrace run`, as a YAML list. */}}
{{- define "traintrace.args" -}}
{{- $service := printf "traintrace.%s.svc" .Release.Namespace }}
{{- $pods := .Values.pods }}
{{- $flags := dict
  "mode" .Values.mode
  "admin-addr" "0.0.0.0:8080"
  "log-level" .Values.logLevel
  "operator-namespace" .Release.Namespace
  "watch-namespace" .Values.watchNamespace
  "concurrency" (int .Values.concurrency)
  "span-budget" (int .Values.spanBudget)
  "pod-endpoint" $pods.endpoint
  "pod-protocol" $pods.protocol
  "pod-exporter" $pods.exporter
  "pod-sampler" $pods.sampler
  "pod-sampler-arg" (toString $pods.samplerArg)
  "pod-headers-secret" $pods.headersSecret
  "pod-ca-config-map" $pods.caConfigMap
  "pod-client-certificate-secret" $pods.clientCertificateSecret }}

{{- /* The operator's own copy resolves to the operator's node, so pods need the unresolved text. */}}
{{- if and (not $pods.endpoint) (contains "$(HOST_IP)" .Values.exporter.endpoint) }}
{{- $_ := set $flags "pod-endpoint" .Values.exporter.endpoint }}
{{- end }}
{{- if and (get $flags "pod-endpoint") (not $pods.protocol) }}
{{- $_ := set $flags "pod-protocol" .Values.exporter.protocol }}
{{- end }}
{{- if include "traintrace.sharedCa" . }}
{{- $_ := set $flags "pod-ca-file" "/etc/traintrace/pod-ca/ca.crt" }}
{{- end }}
{{- if .Values.exporter.headersSecret }}
{{- $_ := set $flags "otlp-headers-file" "/etc/traintrace/headers/headers" }}
{{- end }}
{{- if include "traintrace.https" . }}
{{- $_ := set $flags "https-addr" "0.0.0.0:10443" }}
{{- $_ := set $flags "https-name" $service }}
{{- end }}
{{- if .Values.progress.enabled }}
{{- $_ := set $flags "progress-url" (printf "https://%s:10443" $service) }}
{{- end }}
{{- if include "traintrace.heartbeats" . }}
{{- $_ := set $flags "heartbeat-url" (printf "https://%s:10443" $service) }}
{{- end }}
{{- if kindIs "bool" $pods.pythonAutoInstrumentation }}
{{- $_ := set $flags "pod-python-auto-instrumentation" (toString $pods.pythonAutoInstrumentation) }}
{{- end }}
{{- if include "traintrace.webhook" . }}
{{- $_ := set $flags "webhook-configuration" (include "traintrace.clusterName" .) }}
{{- end }}

{{- $args := list "run" "--leader-elect" }}
{{- range $name, $value := $flags }}
{{- if $value }}{{ $args = append $args (printf "--%s=%v" $name $value) }}{{ end }}
{{- end }}
{{- range $key, $value := $pods.resourceAttributes }}
{{- $args = append $args (printf "--pod-attribute=%s=%s" $key $value) }}
{{- end }}
{{- /* An empty key turns off the operator's own default. */}}
{{- range .Values.labelAttributes | default (list "") }}
{{- $args = append $args (printf "--label-attribute=%s" .) }}
{{- end }}
{{- if not .Values.clusterRuntimes }}{{ $args = append $args "--no-cluster-runtimes" }}{{ end }}

{{- /* Doubled, so that the kubelet hands $(...) to the operator as text. */}}
{{- concat ($args | toJson | replace "$" "$$" | fromJsonArray) .Values.extraArgs | toYaml }}
{{- end }}
