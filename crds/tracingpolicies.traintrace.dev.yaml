apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tracingpolicies.traintrace.dev
spec:
  group: traintrace.dev
  names:
    kind: TracingPolicy
    listKind: TracingPolicyList
    plural: tracingpolicies
    singular: tracingpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.exporterEndpoint
      name: Endpoint
      type: string
    - jsonPath: .spec.sampler
      name: Sampler
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A namespace's tracing settings. Several merge in name order, and the last wins.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: >-
              Tracing settings for the pods of this namespace. What is absent comes from the
              operator's defaults.
            properties:
              caConfigMapRef:
                description: A ConfigMap key holding the endpoint's CA bundle. The key defaults to ca.crt.
                properties:
                  key:
                    description: The key within it.
                    maxLength: 253
                    minLength: 1
                    type: string
                  name:
                    description: The object's name, in the pod's namespace.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              clientCertificateSecretRef:
                description: A Secret with tls.crt and tls.key that pods present to the endpoint.
                properties:
                  name:
                    description: The object's name, in the pod's namespace.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              enabled:
                description: False turns tracing off, unless a job's annotation turns it on.
                type: boolean
              exporter:
                description: OTEL_TRACES_EXPORTER for pods.
                maxLength: 64
                type: string
              exporterEndpoint:
                description: >-
                  The OTLP endpoint that pods export to. $(HOST_IP) stands for the pod's node.
                  The operator never connects to it.
                maxLength: 2048
                type: string
              headersSecretRef:
                description: >-
                  A Secret key holding OTLP headers as key=value pairs. The key defaults to
                  headers.
                properties:
                  key:
                    description: The key within it.
                    maxLength: 253
                    minLength: 1
                    type: string
                  name:
                    description: The object's name, in the pod's namespace.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              labelAttributes:
                description: >-
                  Label keys whose values become k8s.label.KEY attributes, in addition to the
                  operator's list.
                items:
                  type: string
                maxItems: 64
                type: array
              lostNodeTimeout:
                description: >-
                  Gives up on the pods of a node that has not answered for this long, and
                  restarts without them.
                maxLength: 64
                type: string
              noProgressTimeout:
                description: Ends an attempt that has made no progress for this long, such as 10m.
                maxLength: 64
                type: string
              protocol:
                description: The protocol that the endpoint speaks. If absent, ports 4317 and 4318 decide.
                enum:
                - grpc
                - http/protobuf
                type: string
              pythonAutoInstrumentation:
                description: >-
                  Watches and traces unedited Python programs. If absent, on wherever that cannot
                  change what they import.
                type: boolean
              recovery:
                description: >-
                  by-cause restarts for free after a fault of the cluster, and fails at once on a
                  repeated exception.
                maxLength: 64
                type: string
              resourceAttributes:
                additionalProperties:
                  type: string
                description: More resource attributes for pods.
                maxProperties: 64
                type: object
              sampler:
                description: >-
                  OTEL_TRACES_SAMPLER. It also decides for a TrainJob that arrives with no trace
                  context.
                maxLength: 64
                type: string
              samplerArg:
                description: The sampler's ratio, from 0 to 1.
                maxLength: 64
                type: string
              startupAllowance:
                description: How long ranks may wait for each other before their first step; 5m if absent.
                maxLength: 64
                type: string
              stuckAfter:
                description: How long a job may make no progress before it is called stuck; 2m if absent.
                maxLength: 64
                type: string
            type: object
        type: object
    served: true
    storage: true
