apiVersion: v2
name: traintrace
description: Runs Kubeflow TrainJobs inside one OpenTelemetry trace
type: application
# Both versions are stamped from Cargo.toml by deploy/generate.
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [kubeflow, trainjob, opentelemetry, tracing]
annotations:
  artifacthub.io/license: Apache-2.0
