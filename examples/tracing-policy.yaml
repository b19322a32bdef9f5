# Tracing settings for one namespace. They override the chart's, and a job's annotations override them.
apiVersion: traintrace.dev/v1alpha1
kind: TracingPolicy
metadata:
  name: default
spec:
  # Watch and trace Python even where that is not the default, as under an image's ENTRYPOINT.
  pythonAutoInstrumentation: true
  resourceAttributes:
    deployment.environment.name: research
  # A TrainJob labelled team=vision is then found in Jaeger by k8s.label.team=vision.
  labelAttributes: [team]
