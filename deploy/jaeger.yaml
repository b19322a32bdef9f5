# Generated from charts/traintrace by deploy/generate. Do not edit.
---
# Source: traintrace/templates/jaeger.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: traintrace-jaeger
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
data:
  config.yaml: |
    receivers:
      otlp:
        protocols:
          grpc: {endpoint: "0.0.0.0:4317"}
          http: {endpoint: "0.0.0.0:4318"}
    exporters:
      jaeger_storage_exporter: {trace_storage: memory}
    extensions:
      jaeger_storage:
        backends:
          memory:
            memory: {max_traces: 10000}
      jaeger_query:
        storage: {traces: memory}
        http: {endpoint: "0.0.0.0:16686"}
        grpc: {endpoint: "127.0.0.1:16685"}
    service:
      extensions: [jaeger_storage, jaeger_query]
      pipelines:
        traces: {receivers: [otlp], exporters: [jaeger_storage_exporter]}
      telemetry:
        metrics: {level: none}
---
# Source: traintrace/templates/jaeger.yaml
apiVersion: v1
kind: Service
metadata:
  name: traintrace-jaeger
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
spec:
  selector: {app.kubernetes.io/name: traintrace-jaeger}
  ports:
    - {name: otlp-grpc, port: 4317, appProtocol: grpc}
    - {name: otlp-http, port: 4318}
    - {name: ui, port: 16686}
---
# Source: traintrace/templates/jaeger.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: traintrace-jaeger
  namespace: "kubeflow-system"
  labels:
    app.kubernetes.io/part-of: traintrace
    app.kubernetes.io/version: "0.2.0"
spec:
  # Two at once would each hold half of every trace.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: traintrace-jaeger}
  template:
    metadata:
      labels: {app.kubernetes.io/name: traintrace-jaeger}
      annotations: {checksum/config: b78bcee8d07e64b8975a5658070ba101e2cacc0380bb7cef50ddeea01d08934e}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      enableServiceLinks: false
      containers:
        - name: jaeger
          image: "jaegertracing/jaeger:2.12.0"
          args: ["--config=/etc/jaeger/config.yaml"]
          env:
            # Keeps Jaeger's traces of itself out of its search page.
            - {name: OTEL_TRACES_SAMPLER, value: always_off}
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
            - {name: ui, containerPort: 16686}
          readinessProbe:
            httpGet: {path: /api/services, port: ui}
            periodSeconds: 2
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/jaeger, readOnly: true}
      volumes:
        - name: config
          configMap: {name: traintrace-jaeger}
