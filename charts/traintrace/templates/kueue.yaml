{{- /* Kueue watches JobSets as soon as the TrainJob CRD exists, and exits after two minutes if it cannot. */}}
{{- $crd := .Files.Get "files/jobset-stand-in.json" | fromJson }}
{{- /* With this annotation, `kubectl apply --server-side` puts JobSet's own CRD in its place without a conflict. */}}
{{- $annotations := dict "kubectl.kubernetes.io/last-applied-configuration" (toJson $crd) }}
{{- $wanted := false }}
{{- if .Values.kueue.jobSetCRD }}
{{- $wanted = true }}
{{- if .Values.crds.keep }}{{ $_ := set $annotations "helm.sh/resource-policy" "keep" }}{{ end }}
{{- else if and (include "traintrace.jobSetIfMissing" .) .Values.crds.enabled }}
{{- /* `helm template` sees no cluster, so it cannot know that it would replace nothing. The operator then adds it. */}}
{{- if lookup "v1" "Namespace" "" "kube-system" }}
{{- $wanted = not (lookup $crd.apiVersion $crd.kind "" $crd.metadata.name) }}
{{- /* A hook is no part of the release, so Helm never changes or deletes what may by then be JobSet's own. */}}
{{- $_ := set $annotations "helm.sh/hook" "pre-install,pre-upgrade" }}
{{- end }}
{{- end }}
{{- if $wanted }}
{{ merge $crd (dict "metadata" (dict "annotations" $annotations)) | toYaml }}
{{- end }}
