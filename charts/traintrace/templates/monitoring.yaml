{{- define "traintrace.monitoring.metadata" -}}
{{ include "traintrace.metadata" . }}
    {{- with (first .).Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
{{- /* The labels that the ServiceMonitor gives every series. */}}
{{- $ours := printf `job="traintrace",namespace="%s"` .Release.Namespace }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "traintrace.monitoring.metadata" (list . "traintrace") }}
spec:
  selector:
    matchLabels:
      {{- include "traintrace.selector" . | nindent 6 }}
  endpoints:
    # The fleet's metrics have a namespace of their own: the job's.
    - {port: admin, path: /metrics, honorLabels: true}
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "traintrace.monitoring.metadata" (list . "traintrace") }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace `job="traintrace"` $ours | trim | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
{{ include "traintrace.monitoring.metadata" (list . "traintrace-dashboard") }}
    grafana_dashboard: "1"
data:
  traintrace.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
