{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "traintrace.metadata" (list . "traintrace") }}
spec:
  minAvailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "traintrace.selector" . | nindent 6 }}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "traintrace.metadata" (list . "traintrace") }}
spec:
  podSelector:
    matchLabels:
      {{- include "traintrace.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: admin}]
      from:
        {{- .Values.networkPolicy.metricsFrom | default (list (dict "namespaceSelector" dict)) | toYaml | nindent 8 }}
    {{- if include "traintrace.https" . }}
    # From anywhere: jobs send heartbeats from every namespace, and no selector can name the API server.
    - ports: [{port: https}]
    {{- end }}
{{- end }}
