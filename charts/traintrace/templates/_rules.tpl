{{/* What the operator may do, by scope. docs/security.md gives the reason for each rule. */}}

{{/* Wherever TrainJobs are: every namespace, or watchNamespace. */}}
{{- define "traintrace.rules.jobs" -}}
- {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [list, watch]}
- {apiGroups: [traintrace.dev], resources: [tracingpolicies], verbs: [list, watch]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [""], resources: [events], verbs: [list, watch, create]}
- {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list, watch]}
{{- if include "traintrace.standalone" . }}
- {apiGroups: [trainer.kubeflow.org], resources: [trainingruntimes], verbs: [list, watch]}
- {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [get]}
- {apiGroups: [trainer.kubeflow.org], resources: [trainjobs/status], verbs: [patch]}
- {apiGroups: [trainer.kubeflow.org], resources: [trainjobs/finalizers], verbs: [update]}
- {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [pods], verbs: [delete]}
- {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, delete]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, delete]}
- {apiGroups: [""], resources: [secrets], verbs: [get, create]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create, delete]}
- {apiGroups: [scheduling.x-k8s.io, scheduling.volcano.sh], resources: [podgroups], verbs: [get, create, patch, delete]}
- {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get]}
{{- else }}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete]}
{{- end }}
{{- end }}

{{/* In the operator's own namespace. RBAC cannot limit `create` by name. */}}
{{- define "traintrace.rules.own" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [traintrace], verbs: [get, update]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [traintrace-public], verbs: [get, patch]}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- if include "traintrace.https" . }}
- {apiGroups: [""], resources: [secrets], resourceNames: [traintrace-ca], verbs: [get, update]}
{{- end }}
{{- end }}

{{/* What no Role can grant. Empty for the narrowest install. */}}
{{- define "traintrace.rules.cluster" -}}
{{- $standalone := include "traintrace.standalone" . }}
{{- if and $standalone .Values.clusterRuntimes }}
- {apiGroups: [trainer.kubeflow.org], resources: [clustertrainingruntimes], verbs: [list, watch]}
{{- end }}
{{- if not .Values.watchNamespace }}
- {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
{{- end }}
{{- if and $standalone (or .Values.clusterRuntimes (not .Values.watchNamespace)) }}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [trainer.kubeflow.org], verbs: [list]}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [trainjobs.trainer.kubeflow.org], verbs: [get]}
{{- end }}
{{- if include "traintrace.jobSetIfMissing" . }}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [jobsets.jobset.x-k8s.io], verbs: [create, patch]}
{{- end }}
{{- if or .Values.progress.enabled (include "traintrace.heartbeats" .) }}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
{{- end }}
{{- if include "traintrace.webhook" . }}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [{{ include "traintrace.clusterName" . }}], verbs: [get, patch]}
{{- end }}
{{- end }}

{{/* A role and its binding to one of our service accounts. Takes root, name, namespace ("" for the cluster), account, rules. */}}
{{- define "traintrace.grant" -}}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "traintrace.metadata" (list .root .name .namespace) }}
rules:
  {{- trim .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "traintrace.metadata" (list .root .name .namespace) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .account }}, namespace: {{ quote .root.Release.Namespace }}}
{{- end }}
