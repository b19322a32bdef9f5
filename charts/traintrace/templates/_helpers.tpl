{{/* Namespaced objects have fixed names, as the Lease has. Cluster-scoped ones must differ between one-namespace installs. */}}
{{- define "traintrace.clusterName" -}}
traintrace{{ with .Values.watchNamespace }}-{{ . }}{{ end }}
{{- end }}

{{- define "traintrace.labels" -}}
app.kubernetes.io/part-of: traintrace
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
{{- end }}

{{- define "traintrace.selector" -}}
app.kubernetes.io/name: traintrace
app.kubernetes.io/component: operator
{{- end }}

{{/* Takes (list $ NAME), and a namespace third where it is not the release's. "" is the cluster scope. */}}
{{- define "traintrace.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ index . 1 }}
  {{- with ternary (last .) $root.Release.Namespace (eq (len .) 3) }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "traintrace.labels" $root | nindent 4 }}
{{- end }}

{{- define "traintrace.image" -}}
{{- with .Values.image -}}
{{ required "set image.repository to where `make image push IMG=...` put the image: none is published" .repository }}
{{- if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* These give "true" or nothing. */}}
{{- define "traintrace.standalone" -}}
{{ if eq .Values.mode "standalone" }}true{{ end }}
{{- end }}

{{- define "traintrace.jobSetIfMissing" -}}
{{ if and (include "traintrace.standalone" .) (kindIs "invalid" .Values.kueue.jobSetCRD) (or .Values.clusterRuntimes (not .Values.watchNamespace)) }}true{{ end }}
{{- end }}

{{- define "traintrace.webhook" -}}
{{ if or .Values.webhook.enabled (eq .Values.mode "observe") }}true{{ end }}
{{- end }}

{{/* After --reuse-values from 0.1.0, there is no `heartbeats` at all. */}}
{{- define "traintrace.heartbeats" -}}
{{- $asked := (.Values.heartbeats).enabled }}
{{- $hasClusterRole := or (not .Values.watchNamespace) .Values.clusterRuntimes .Values.progress.enabled (include "traintrace.webhook" .) }}
{{- if or $asked (and (kindIs "invalid" $asked) $hasClusterRole) }}true{{ end }}
{{- end }}

{{- define "traintrace.https" -}}
{{ if or (include "traintrace.webhook" .) (include "traintrace.heartbeats" .) .Values.progress.enabled }}true{{ end }}
{{- end }}

{{- define "traintrace.endpoint" -}}
{{- if .Values.jaeger.enabled -}}
http://traintrace-jaeger.{{ .Release.Namespace }}.svc:{{ eq .Values.exporter.protocol "grpc" | ternary 4317 4318 }}
{{- else -}}
{{ .Values.exporter.endpoint }}
{{- end }}
{{- end }}

{{- define "traintrace.sharedCa" -}}
{{- with .Values.pods -}}
{{ .sharedCaConfigMap | default (ternary $.Values.exporter.caConfigMap "" (not (or .endpoint .caConfigMap))) }}
{{- end }}
{{- end }}

{{/* What every pod of the chart shares: the restricted Pod Security Standard, and where it may run. */}}
{{- define "traintrace.podSpec" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
enableServiceLinks: false
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with get $.Values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "traintrace.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
