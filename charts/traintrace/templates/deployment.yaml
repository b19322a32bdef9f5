{{- $exporter := .Values.exporter }}
{{- /* Optional, because missing tracing credentials must not stop jobs from launching. */}}
{{- $volumes := dict }}
{{- with $exporter.headersSecret }}{{ $_ := set $volumes "headers" (dict "secret" (dict "secretName" . "optional" true)) }}{{ end }}
{{- with $exporter.clientCertificateSecret }}{{ $_ := set $volumes "client" (dict "secret" (dict "secretName" . "optional" true)) }}{{ end }}
{{- with $exporter.caConfigMap }}{{ $_ := set $volumes "ca" (dict "configMap" (dict "name" . "optional" true)) }}{{ end }}
{{- with include "traintrace.sharedCa" . }}{{ $_ := set $volumes "pod-ca" (dict "configMap" (dict "name" . "optional" true)) }}{{ end -}}
apiVersion: apps/v1
kind: Deployment
{{ include "traintrace.metadata" (list . "traintrace") }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "traintrace.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "traintrace.selector" . | fromYaml) (include "traintrace.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: traintrace
      {{- include "traintrace.podSpec" . | nindent 6 }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "traintrace.selector" . | nindent 14 }}
        {{- end }}
      containers:
        - name: traintrace
          image: {{ include "traintrace.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- include "traintrace.args" . | nindent 12 }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_UID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: HOST_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
            {{- with include "traintrace.endpoint" . }}
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ quote . }}}
            {{- end }}
            - {name: OTEL_EXPORTER_OTLP_PROTOCOL, value: {{ $exporter.protocol }}}
            {{- with $exporter.sampler }}
            - {name: OTEL_TRACES_SAMPLER, value: {{ . }}}
            {{- end }}
            {{- with toString $exporter.samplerArg }}
            - {name: OTEL_TRACES_SAMPLER_ARG, value: {{ quote . }}}
            {{- end }}
            {{- if $exporter.caConfigMap }}
            - {name: OTEL_EXPORTER_OTLP_CERTIFICATE, value: /etc/traintrace/ca/ca.crt}
            {{- end }}
            {{- if $exporter.clientCertificateSecret }}
            - {name: OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE, value: /etc/traintrace/client/tls.crt}
            - {name: OTEL_EXPORTER_OTLP_CLIENT_KEY, value: /etc/traintrace/client/tls.key}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: admin, containerPort: 8080}
            {{- if include "traintrace.https" . }}
            - {name: https, containerPort: 10443}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          {{- include "traintrace.containerSecurity" . | nindent 10 }}
      {{- if $volumes }}
          volumeMounts:
            {{- range $name, $_ := $volumes }}
            - {name: {{ $name }}, mountPath: /etc/traintrace/{{ $name }}, readOnly: true}
            {{- end }}
      volumes:
        {{- range $name, $source := $volumes }}
        - name: {{ $name }}
          {{- toYaml $source | nindent 10 }}
        {{- end }}
      {{- end }}
