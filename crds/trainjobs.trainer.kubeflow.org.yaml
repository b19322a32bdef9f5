apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: trainjobs.trainer.kubeflow.org
spec:
  group: trainer.kubeflow.org
  names:
    kind: TrainJob
    listKind: TrainJobList
    plural: trainjobs
    singular: trainjob
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.traintrace.state
      name: State
      type: string
    - jsonPath: .status.traintrace['cause','reason']
      name: Reason
      type: string
    - jsonPath: .status.trainerStatus.progressPercentage
      name: Progress
      type: integer
    - jsonPath: .status.traintrace.training.progress.step
      name: Step
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.traceId
      name: Trace ID
      type: string
    - jsonPath: .status.conditions[?(@.status=="True")].type
      name: Condition
      priority: 1
      type: string
    - jsonPath: .status.traintrace.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A distributed training job, traced from its submission into every rank.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            properties:
              name:
                maxLength: 63
                pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                type: string
            type: object
          spec:
            description: What to train, and on which runtime.
            properties:
              activeDeadlineSeconds:
                description: Fails the job this many seconds after it was created or last resumed.
                format: int64
                minimum: 1
                type: integer
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              annotations:
                additionalProperties:
                  type: string
                description: "From API 2.1 and earlier: annotations for the child Jobs. Prefer runtimePatches."
                type: object
              initializer:
                description: Where the dataset and the model come from. It cannot be changed.
                properties:
                  dataset:
                    description: Settings for the runtime's dataset-initializer container.
                    properties:
                      env:
                        description: Variables to add or replace.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                            valueFrom:
                              properties:
                                configMapKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                                fieldRef:
                                  properties:
                                    apiVersion:
                                      type: string
                                    fieldPath:
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                fileKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    optional:
                                      type: boolean
                                    path:
                                      type: string
                                    volumeName:
                                      type: string
                                  required:
                                  - key
                                  - path
                                  - volumeName
                                  type: object
                                resourceFieldRef:
                                  properties:
                                    containerName:
                                      type: string
                                    divisor:
                                      maxItems: 0
                                      maxProperties: 0
                                      not:
                                        enum:
                                        - true
                                        - false
                                        - []
                                        - {}
                                      pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                      x-kubernetes-preserve-unknown-fields: true
                                    resource:
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                secretKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 128
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      secretRef:
                        description: A Secret in the job's namespace whose keys become variables.
                        properties:
                          name:
                            default: ""
                            type: string
                        type: object
                      storageUri:
                        description: What to download, such as hf://org/name. The container reads it as STORAGE_URI.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: storageUri needs a scheme, as in hf://org/name
                          rule: self == '' || self.matches('^[A-Za-z][A-Za-z0-9+.-]*://.+$')
                    type: object
                  model:
                    description: Settings for the runtime's model-initializer container.
                    properties:
                      env:
                        description: Variables to add or replace.
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                            valueFrom:
                              properties:
                                configMapKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                                fieldRef:
                                  properties:
                                    apiVersion:
                                      type: string
                                    fieldPath:
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                fileKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    optional:
                                      type: boolean
                                    path:
                                      type: string
                                    volumeName:
                                      type: string
                                  required:
                                  - key
                                  - path
                                  - volumeName
                                  type: object
                                resourceFieldRef:
                                  properties:
                                    containerName:
                                      type: string
                                    divisor:
                                      maxItems: 0
                                      maxProperties: 0
                                      not:
                                        enum:
                                        - true
                                        - false
                                        - []
                                        - {}
                                      pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                      x-kubernetes-preserve-unknown-fields: true
                                    resource:
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                secretKeyRef:
                                  properties:
                                    key:
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          required:
                          - name
                          type: object
                        maxItems: 128
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      secretRef:
                        description: A Secret in the job's namespace whose keys become variables.
                        properties:
                          name:
                            default: ""
                            type: string
                        type: object
                      storageUri:
                        description: What to download, such as hf://org/name. The container reads it as STORAGE_URI.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: storageUri needs a scheme, as in hf://org/name
                          rule: self == '' || self.matches('^[A-Za-z][A-Za-z0-9+.-]*://.+$')
                    type: object
                type: object
              labels:
                additionalProperties:
                  type: string
                description: "From API 2.1 and earlier: labels for the child Jobs. Prefer runtimePatches."
                type: object
              managedBy:
                default: trainer.kubeflow.org/trainjob-controller
                description: The controller in charge. Jobs that MultiKueue manages are left alone.
                enum:
                - trainer.kubeflow.org/trainjob-controller
                - kueue.x-k8s.io/multikueue
                type: string
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              podSpecOverrides:
                description: "From API 2.0: pod changes, applied before runtimePatches."
                items:
                  properties:
                    affinity:
                      description: Merged into the pod's affinity; lists are replaced.
                      properties:
                        nodeAffinity:
                          properties:
                            preferredDuringSchedulingIgnoredDuringExecution:
                              items:
                                properties:
                                  preference:
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchFields:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                    type: object
                                  weight:
                                    format: int32
                                    type: integer
                                required:
                                - preference
                                - weight
                                type: object
                              type: array
                            requiredDuringSchedulingIgnoredDuringExecution:
                              properties:
                                nodeSelectorTerms:
                                  items:
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchFields:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                    type: object
                                  type: array
                              required:
                              - nodeSelectorTerms
                              type: object
                          type: object
                        podAffinity:
                          properties:
                            preferredDuringSchedulingIgnoredDuringExecution:
                              items:
                                properties:
                                  podAffinityTerm:
                                    properties:
                                      labelSelector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        type: object
                                      matchLabelKeys:
                                        items:
                                          type: string
                                        type: array
                                      mismatchLabelKeys:
                                        items:
                                          type: string
                                        type: array
                                      namespaceSelector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        type: object
                                      namespaces:
                                        items:
                                          type: string
                                        type: array
                                      topologyKey:
                                        type: string
                                    required:
                                    - topologyKey
                                    type: object
                                  weight:
                                    format: int32
                                    type: integer
                                required:
                                - podAffinityTerm
                                - weight
                                type: object
                              type: array
                            requiredDuringSchedulingIgnoredDuringExecution:
                              items:
                                properties:
                                  labelSelector:
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    type: object
                                  matchLabelKeys:
                                    items:
                                      type: string
                                    type: array
                                  mismatchLabelKeys:
                                    items:
                                      type: string
                                    type: array
                                  namespaceSelector:
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    type: object
                                  namespaces:
                                    items:
                                      type: string
                                    type: array
                                  topologyKey:
                                    type: string
                                required:
                                - topologyKey
                                type: object
                              type: array
                          type: object
                        podAntiAffinity:
                          properties:
                            preferredDuringSchedulingIgnoredDuringExecution:
                              items:
                                properties:
                                  podAffinityTerm:
                                    properties:
                                      labelSelector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        type: object
                                      matchLabelKeys:
                                        items:
                                          type: string
                                        type: array
                                      mismatchLabelKeys:
                                        items:
                                          type: string
                                        type: array
                                      namespaceSelector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        type: object
                                      namespaces:
                                        items:
                                          type: string
                                        type: array
                                      topologyKey:
                                        type: string
                                    required:
                                    - topologyKey
                                    type: object
                                  weight:
                                    format: int32
                                    type: integer
                                required:
                                - podAffinityTerm
                                - weight
                                type: object
                              type: array
                            requiredDuringSchedulingIgnoredDuringExecution:
                              items:
                                properties:
                                  labelSelector:
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    type: object
                                  matchLabelKeys:
                                    items:
                                      type: string
                                    type: array
                                  mismatchLabelKeys:
                                    items:
                                      type: string
                                    type: array
                                  namespaceSelector:
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              type: string
                                            values:
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    type: object
                                  namespaces:
                                    items:
                                      type: string
                                    type: array
                                  topologyKey:
                                    type: string
                                required:
                                - topologyKey
                                type: object
                              type: array
                          type: object
                      type: object
                    containers:
                      description: Changes to containers that the runtime has.
                      items:
                        properties:
                          env:
                            description: >-
                              Variables to add or replace. Use trainer.env or initializer env for those
                              containers.
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                                valueFrom:
                                  properties:
                                    configMapKeyRef:
                                      properties:
                                        key:
                                          type: string
                                        name:
                                          type: string
                                        optional:
                                          type: boolean
                                      required:
                                      - key
                                      - name
                                      type: object
                                    fieldRef:
                                      properties:
                                        apiVersion:
                                          type: string
                                        fieldPath:
                                          type: string
                                      required:
                                      - fieldPath
                                      type: object
                                    fileKeyRef:
                                      properties:
                                        key:
                                          type: string
                                        optional:
                                          type: boolean
                                        path:
                                          type: string
                                        volumeName:
                                          type: string
                                      required:
                                      - key
                                      - path
                                      - volumeName
                                      type: object
                                    resourceFieldRef:
                                      properties:
                                        containerName:
                                          type: string
                                        divisor:
                                          maxItems: 0
                                          maxProperties: 0
                                          not:
                                            enum:
                                            - true
                                            - false
                                            - []
                                            - {}
                                          pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                          x-kubernetes-preserve-unknown-fields: true
                                        resource:
                                          type: string
                                      required:
                                      - resource
                                      type: object
                                    secretKeyRef:
                                      properties:
                                        key:
                                          type: string
                                        name:
                                          type: string
                                        optional:
                                          type: boolean
                                      required:
                                      - key
                                      - name
                                      type: object
                                  type: object
                              required:
                              - name
                              type: object
                            maxItems: 128
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          name:
                            description: The container to change.
                            maxLength: 253
                            minLength: 1
                            type: string
                          securityContext:
                            description: Merged into the container's security context.
                            properties:
                              allowPrivilegeEscalation:
                                type: boolean
                              appArmorProfile:
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                                required:
                                - type
                                type: object
                              capabilities:
                                properties:
                                  add:
                                    items:
                                      type: string
                                    type: array
                                  drop:
                                    items:
                                      type: string
                                    type: array
                                type: object
                              privileged:
                                type: boolean
                              procMount:
                                type: string
                              readOnlyRootFilesystem:
                                type: boolean
                              runAsGroup:
                                format: int64
                                type: integer
                              runAsNonRoot:
                                type: boolean
                              runAsUser:
                                format: int64
                                type: integer
                              seLinuxOptions:
                                properties:
                                  level:
                                    type: string
                                  role:
                                    type: string
                                  type:
                                    type: string
                                  user:
                                    type: string
                                type: object
                              seccompProfile:
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                                required:
                                - type
                                type: object
                              windowsOptions:
                                properties:
                                  gmsaCredentialSpec:
                                    type: string
                                  gmsaCredentialSpecName:
                                    type: string
                                  hostProcess:
                                    type: boolean
                                  runAsUserName:
                                    type: string
                                type: object
                            type: object
                          volumeMounts:
                            description: Mounts to add or replace, by path.
                            items:
                              properties:
                                bindMountOptions:
                                  items:
                                    type: string
                                  type: array
                                mountPath:
                                  type: string
                                mountPropagation:
                                  type: string
                                name:
                                  type: string
                                readOnly:
                                  type: boolean
                                recursiveReadOnly:
                                  type: string
                                subPath:
                                  type: string
                                subPathExpr:
                                  type: string
                              required:
                              - mountPath
                              - name
                              type: object
                            maxItems: 128
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                      x-kubernetes-validations:
                      - message: >-
                          env of node, dataset-initializer and model-initializer cannot be patched; use
                          trainer.env or the initializer's env
                        rule: >-
                          self.all(c, !(c.name in ['node', 'dataset-initializer', 'model-initializer'])
                          || !has(c.env) || size(c.env) == 0)
                    imagePullSecrets:
                      description: Pull secrets to add.
                      items:
                        properties:
                          name:
                            default: ""
                            type: string
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    initContainers:
                      description: Changes to init containers that the runtime has.
                      items:
                        properties:
                          env:
                            description: >-
                              Variables to add or replace. Use trainer.env or initializer env for those
                              containers.
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                                valueFrom:
                                  properties:
                                    configMapKeyRef:
                                      properties:
                                        key:
                                          type: string
                                        name:
                                          type: string
                                        optional:
                                          type: boolean
                                      required:
                                      - key
                                      - name
                                      type: object
                                    fieldRef:
                                      properties:
                                        apiVersion:
                                          type: string
                                        fieldPath:
                                          type: string
                                      required:
                                      - fieldPath
                                      type: object
                                    fileKeyRef:
                                      properties:
                                        key:
                                          type: string
                                        optional:
                                          type: boolean
                                        path:
                                          type: string
                                        volumeName:
                                          type: string
                                      required:
                                      - key
                                      - path
                                      - volumeName
                                      type: object
                                    resourceFieldRef:
                                      properties:
                                        containerName:
                                          type: string
                                        divisor:
                                          maxItems: 0
                                          maxProperties: 0
                                          not:
                                            enum:
                                            - true
                                            - false
                                            - []
                                            - {}
                                          pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                          x-kubernetes-preserve-unknown-fields: true
                                        resource:
                                          type: string
                                      required:
                                      - resource
                                      type: object
                                    secretKeyRef:
                                      properties:
                                        key:
                                          type: string
                                        name:
                                          type: string
                                        optional:
                                          type: boolean
                                      required:
                                      - key
                                      - name
                                      type: object
                                  type: object
                              required:
                              - name
                              type: object
                            maxItems: 128
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          name:
                            description: The container to change.
                            maxLength: 253
                            minLength: 1
                            type: string
                          securityContext:
                            description: Merged into the container's security context.
                            properties:
                              allowPrivilegeEscalation:
                                type: boolean
                              appArmorProfile:
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                                required:
                                - type
                                type: object
                              capabilities:
                                properties:
                                  add:
                                    items:
                                      type: string
                                    type: array
                                  drop:
                                    items:
                                      type: string
                                    type: array
                                type: object
                              privileged:
                                type: boolean
                              procMount:
                                type: string
                              readOnlyRootFilesystem:
                                type: boolean
                              runAsGroup:
                                format: int64
                                type: integer
                              runAsNonRoot:
                                type: boolean
                              runAsUser:
                                format: int64
                                type: integer
                              seLinuxOptions:
                                properties:
                                  level:
                                    type: string
                                  role:
                                    type: string
                                  type:
                                    type: string
                                  user:
                                    type: string
                                type: object
                              seccompProfile:
                                properties:
                                  localhostProfile:
                                    type: string
                                  type:
                                    type: string
                                required:
                                - type
                                type: object
                              windowsOptions:
                                properties:
                                  gmsaCredentialSpec:
                                    type: string
                                  gmsaCredentialSpecName:
                                    type: string
                                  hostProcess:
                                    type: boolean
                                  runAsUserName:
                                    type: string
                                type: object
                            type: object
                          volumeMounts:
                            description: Mounts to add or replace, by path.
                            items:
                              properties:
                                bindMountOptions:
                                  items:
                                    type: string
                                  type: array
                                mountPath:
                                  type: string
                                mountPropagation:
                                  type: string
                                name:
                                  type: string
                                readOnly:
                                  type: boolean
                                recursiveReadOnly:
                                  type: string
                                subPath:
                                  type: string
                                subPathExpr:
                                  type: string
                              required:
                              - mountPath
                              - name
                              type: object
                            maxItems: 128
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    nodeSelector:
                      additionalProperties:
                        type: string
                      description: Merged by key into the pod's node selector.
                      type: object
                    schedulingGates:
                      description: Scheduling gates to add.
                      items:
                        properties:
                          name:
                            type: string
                        required:
                        - name
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    securityContext:
                      description: Merged into the pod's security context.
                      properties:
                        appArmorProfile:
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                          type: object
                        fsGroup:
                          format: int64
                          type: integer
                        fsGroupChangePolicy:
                          type: string
                        runAsGroup:
                          format: int64
                          type: integer
                        runAsNonRoot:
                          type: boolean
                        runAsUser:
                          format: int64
                          type: integer
                        seLinuxChangePolicy:
                          type: string
                        seLinuxOptions:
                          properties:
                            level:
                              type: string
                            role:
                              type: string
                            type:
                              type: string
                            user:
                              type: string
                          type: object
                        seccompProfile:
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                          type: object
                        supplementalGroups:
                          items:
                            format: int64
                            type: integer
                          type: array
                        supplementalGroupsPolicy:
                          type: string
                        sysctls:
                          items:
                            properties:
                              name:
                                type: string
                              value:
                                type: string
                            required:
                            - name
                            - value
                            type: object
                          type: array
                        windowsOptions:
                          properties:
                            gmsaCredentialSpec:
                              type: string
                            gmsaCredentialSpecName:
                              type: string
                            hostProcess:
                              type: boolean
                            runAsUserName:
                              type: string
                          type: object
                      type: object
                    serviceAccountName:
                      description: Replaces the pod's service account.
                      maxLength: 253
                      type: string
                    targetJobs:
                      description: The replicated jobs to change.
                      items:
                        properties:
                          name:
                            description: A replicated job's name.
                            type: string
                        required:
                        - name
                        type: object
                      type: array
                    terminationGracePeriodSeconds:
                      description: Replaces the pod's grace period.
                      format: int64
                      minimum: 0
                      type: integer
                    tolerations:
                      description: Replaces the pod's tolerations.
                      items:
                        properties:
                          effect:
                            type: string
                          key:
                            type: string
                          operator:
                            type: string
                          tolerationSeconds:
                            format: int64
                            type: integer
                          value:
                            type: string
                        type: object
                      maxItems: 128
                      type: array
                    volumes:
                      description: Volumes to add or replace, by name.
                      items:
                        properties:
                          awsElasticBlockStore:
                            properties:
                              fsType:
                                type: string
                              partition:
                                format: int32
                                type: integer
                              readOnly:
                                type: boolean
                              volumeID:
                                type: string
                            required:
                            - volumeID
                            type: object
                          azureDisk:
                            properties:
                              cachingMode:
                                type: string
                              diskName:
                                type: string
                              diskURI:
                                type: string
                              fsType:
                                type: string
                              kind:
                                type: string
                              readOnly:
                                type: boolean
                            required:
                            - diskName
                            - diskURI
                            type: object
                          azureFile:
                            properties:
                              readOnly:
                                type: boolean
                              secretName:
                                type: string
                              shareName:
                                type: string
                            required:
                            - secretName
                            - shareName
                            type: object
                          cephfs:
                            properties:
                              monitors:
                                items:
                                  type: string
                                type: array
                              path:
                                type: string
                              readOnly:
                                type: boolean
                              secretFile:
                                type: string
                              secretRef:
                                properties:
                                  name:
                                    default: ""
                                    type: string
                                type: object
                              user:
                                type: string
                            required:
                            - monitors
                            type: object
                          cinder:
                            properties:
                              fsType:
                                type: string
                              readOnly:
                                type: boolean
                              secretRef:
                                properties:
                                  name:
                                    default: ""
                                    type: string
                                type: object
                              volumeID:
                                type: string
                            required:
                            - volumeID
                            type: object
                          configMap:
                            properties:
                              defaultMode:
                                format: int32
                                type: integer
                              defaultUser:
                                format: int64
                                type: integer
                              items:
                                items:
                                  properties:
                                    key:
                                      type: string
                                    mode:
                                      format: int32
                                      type: integer
                                    path:
                                      type: string
                                    user:
                                      format: int64
                                      type: integer
                                  required:
                                  - key
                                  - path
                                  type: object
                                type: array
                              name:
                                type: string
                              optional:
                                type: boolean
                            required:
                            - name
                            type: object
                          csi:
                            properties:
                              driver:
                                type: string
                              fsType:
                                type: string
                              nodePublishSecretRef:
                                properties:
                                  name:
                                    default: ""
                                    type: string
                                type: object
                              readOnly:
                                type: boolean
                              volumeAttributes:
                                additionalProperties:
                                  type: string
                                type: object
                            required:
                            - driver
                            type: object
                          downwardAPI:
                            properties:
                              defaultMode:
                                format: int32
                                type: integer
                              defaultUser:
                                format: int64
                                type: integer
                              items:
                                items:
                                  properties:
                                    fieldRef:
                                      properties:
                                        apiVersion:
                                          type: string
                                        fieldPath:
                                          type: string
                                      required:
                                      - fieldPath
                                      type: object
                                    mode:
                                      format: int32
                                      type: integer
                                    path:
                                      type: string
                                    resourceFieldRef:
                                      properties:
                                        containerName:
                                          type: string
                                        divisor:
                                          maxItems: 0
                                          maxProperties: 0
                                          not:
                                            enum:
                                            - true
                                            - false
                                            - []
                                            - {}
                                          pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                          x-kubernetes-preserve-unknown-fields: true
                                        resource:
                                          type: string
                                      required:
                                      - resource
                                      type: object
                                    user:
                                      format: int64
                                      type: integer
                                  required:
                                  - path
                                  type: object
                                type: array
                            type: object
                          emptyDir:
                            properties:
                              medium:
                                type: string
                              mode:
                                format: int32
                                type: integer
                              sizeLimit:
                                maxItems: 0
                                maxProperties: 0
                                not:
                                  enum:
                                  - true
                                  - false
                                  - []
                                  - {}
                                pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                          ephemeral:
                            properties:
                              volumeClaimTemplate:
                                properties:
                                  metadata:
                                    properties:
                                      annotations:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      finalizers:
                                        items:
                                          type: string
                                        type: array
                                      labels:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      name:
                                        type: string
                                      namespace:
                                        type: string
                                    type: object
                                  spec:
                                    properties:
                                      accessModes:
                                        items:
                                          type: string
                                        type: array
                                      dataSource:
                                        properties:
                                          apiGroup:
                                            type: string
                                          kind:
                                            type: string
                                          name:
                                            type: string
                                        required:
                                        - kind
                                        - name
                                        type: object
                                      dataSourceRef:
                                        properties:
                                          apiGroup:
                                            type: string
                                          kind:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                        required:
                                        - kind
                                        - name
                                        type: object
                                      resources:
                                        properties:
                                          limits:
                                            additionalProperties:
                                              maxItems: 0
                                              maxProperties: 0
                                              not:
                                                enum:
                                                - true
                                                - false
                                                - []
                                                - {}
                                              pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                              x-kubernetes-preserve-unknown-fields: true
                                            type: object
                                          requests:
                                            additionalProperties:
                                              maxItems: 0
                                              maxProperties: 0
                                              not:
                                                enum:
                                                - true
                                                - false
                                                - []
                                                - {}
                                              pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                              x-kubernetes-preserve-unknown-fields: true
                                            type: object
                                        type: object
                                      selector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        type: object
                                      storageClassName:
                                        type: string
                                      volumeAttributesClassName:
                                        type: string
                                      volumeMode:
                                        type: string
                                      volumeName:
                                        type: string
                                    type: object
                                required:
                                - spec
                                type: object
                            type: object
                          fc:
                            properties:
                              fsType:
                                type: string
                              lun:
                                format: int32
                                type: integer
                              readOnly:
                                type: boolean
                              targetWWNs:
                                items:
                                  type: string
                                type: array
                              wwids:
                                items:
                                  type: string
                                type: array
                            type: object
                          flexVolume:
                            properties:
                              driver:
                                type: string
                              fsType:
                                type: string
                              options:
                                additionalProperties:
                                  type: string
                                type: object
                              readOnly:
                                type: boolean
                              secretRef:
                                properties:
                                  name:
                                    default: ""
                                    type: string
                                type: object
                            required:
                            - driver
                            type: object
                          flocker:
                            properties:
                              datasetName:
                                type: string
                              datasetUUID:
                                type: string
                            type: object
                          gcePersistentDisk:
                            properties:
                              fsType:
                                type: string
                              partition:
                                format: int32
                                type: integer
                              pdName:
                                type: string
                              readOnly:
                                type: boolean
                            required:
                            - pdName
                            type: object
                          gitRepo:
                            properties:
                              directory:
                                type: string
                              repository:
                                type: string
                              revision:
                                type: string
                            required:
                            - repository
                            type: object
                          glusterfs:
                            properties:
                              endpoints:
                                type: string
                              path:
                                type: string
                              readOnly:
                                type: boolean
                            required:
                            - endpoints
                            - path
                            type: object
                          hostPath:
                            properties:
                              path:
                                type: string
                              type:
                                type: string
                            required:
                            - path
                            type: object
                          image:
                            properties:
                              pullPolicy:
                                type: string
                              reference:
                                type: string
                            type: object
                          iscsi:
                            properties:
                              chapAuthDiscovery:
                                type: boolean
                              chapAuthSession:
                                type: boolean
                              fsType:
                                type: string
                              initiatorName:
                                type: string
                              iqn:
                                type: string
                              iscsiInterface:
                                type: string
                              lun:
                                format: int32
                                type: integer
                              portals:
                                items:
                                  type: string
                                type: array
                              readOnly:
                                type: boolean
                              secretRef:
                                properties:
                                  name:
                                    default: ""
                                    type: string
                                type: object
                              targetPortal:
                                type: string
                            required:
                            - iqn
                            - lun
                            - targetPortal
                            type: object
                          name:
                            type: string
                          nfs:
                            properties:
                              path:
                                type: string
                              readOnly:
                                type: boolean
                              server:
                                type: string
                            required:
                            - path
                            - server
                            type: object
                          persistentVolumeClaim:
                            properties:
                              claimName:
                                type: string
                              readOnly:
                                type: boolean
                            required:
                            - claimName
                            type: object
                          photonPersistentDisk:
                            properties:
                              fsType:
                                type: string
                              pdID:
                                type: string
                            required:
                            - pdID
                            type: object
                          portworxVolume:
                            properties:
                              fsType:
                                type: string
                              readOnly:
                                type: boolean
                              volumeID:
                                type: string
                            required:
                            - volumeID
                            type: object
                          projected:
                            properties:
                              defaultMode:
                                format: int32
                                type: integer
                              defaultUser:
                                format: int64
                                type: integer
                              sources:
                                items:
                                  properties:
                                    clusterTrustBundle:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        name:
                                          type: string
                                        optional:
                                          type: boolean
                                        path:
                                          type: string
                                        signerName:
                                          type: string
                                        user:
                                          format: int64
                                          type: integer
                                      required:
                                      - path
                                      type: object
                                    configMap:
                                      properties:
                                        items:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              mode:
                                                format: int32
                                                type: integer
                                              path:
                                                type: string
                                              user:
                                                format: int64
                                                type: integer
                                            required:
                                            - key
                                            - path
                                            type: object
                                          type: array
                                        name:
                                          type: string
                                        optional:
                                          type: boolean
                                      required:
                                      - name
                                      type: object
                                    downwardAPI:
                                      properties:
                                        items:
                                          items:
                                            properties:
                                              fieldRef:
                                                properties:
                                                  apiVersion:
                                                    type: string
                                                  fieldPath:
                                                    type: string
                                                required:
                                                - fieldPath
                                                type: object
                                              mode:
                                                format: int32
                                                type: integer
                                              path:
                                                type: string
                                              resourceFieldRef:
                                                properties:
                                                  containerName:
                                                    type: string
                                                  divisor:
                                                    maxItems: 0
                                                    maxProperties: 0
                                                    not:
                                                      enum:
                                                      - true
                                                      - false
                                                      - []
                                                      - {}
                                                    pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                                    x-kubernetes-preserve-unknown-fields: true
                                                  resource:
                                                    type: string
                                                required:
                                                - resource
                                                type: object
                                              user:
                                                format: int64
                                                type: integer
                                            required:
                                            - path
                                            type: object
                                          type: array
                                      type: object
                                    podCertificate:
                                      properties:
                                        certificateChainPath:
                                          type: string
                                        credentialBundlePath:
                                          type: string
                                        keyPath:
                                          type: string
                                        keyType:
                                          type: string
                                        maxExpirationSeconds:
                                          format: int32
                                          type: integer
                                        signerName:
                                          type: string
                                        user:
                                          format: int64
                                          type: integer
                                        userAnnotations:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      required:
                                      - keyType
                                      - signerName
                                      type: object
                                    secret:
                                      properties:
                                        items:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              mode:
                                                format: int32
                                                type: integer
                                              path:
                                                type: string
                                              user:
                                                format: int64
                                                type: integer
                                            required:
                                            - key
                                            - path
                                            type: object
                                          type: array
                                        name:
                                          type: string
                                        optional:
                                          type: boolean
                                      required:
                                      - name
                                      type: object
                                    serviceAccountToken:
                                      properties:
                                        audience:
                                          type: string
                                        expirationSeconds:
                                          format: int64
                                          type: integer
                                        path:
                                          type: string
                                        user:
                                          format: int64
                                          type: integer
                                      required:
                                      - path
                                      type: object
                                  type: object
                                type: array
                            type: object
                          quobyte:
                            properties:
                              group:
                                type: string
                              readOnly:
                                type: boolean
                              registry:
                                type: string
                              tenant:
                                type: string
                              user:
                                type: string
                              volume:
                                type: string
                            required:
                            - registry
                            - volume
                            type: object
                          rbd:
                            properties:
                              fsType:
                                type: string
                              image:
                                type: string
                              keyring:
                                type: string
                              monitors:
                                items:
                                  type: string
                                type: array
                              pool:
                                type: string
                              readOnly:
                                type: boolean
                              secretRef:
                                properties:
                                  name:
                                    default: ""
                                    type: string
                                type: object
                              user:
                                type: string
                            required:
                            - image
                            - monitors
                            type: object
                          scaleIO:
                            properties:
                              fsType:
                                type: string
                              gateway:
                                type: string
                              protectionDomain:
                                type: string
                              readOnly:
                                type: boolean
                              secretRef:
                                properties:
                                  name:
                                    default: ""
                                    type: string
                                type: object
                              sslEnabled:
                                type: boolean
                              storageMode:
                                type: string
                              storagePool:
                                type: string
                              system:
                                type: string
                              volumeName:
                                type: string
                            required:
                            - gateway
                            - secretRef
                            - system
                            type: object
                          secret:
                            properties:
                              defaultMode:
                                format: int32
                                type: integer
                              defaultUser:
                                format: int64
                                type: integer
                              items:
                                items:
                                  properties:
                                    key:
                                      type: string
                                    mode:
                                      format: int32
                                      type: integer
                                    path:
                                      type: string
                                    user:
                                      format: int64
                                      type: integer
                                  required:
                                  - key
                                  - path
                                  type: object
                                type: array
                              optional:
                                type: boolean
                              secretName:
                                type: string
                            type: object
                          storageos:
                            properties:
                              fsType:
                                type: string
                              readOnly:
                                type: boolean
                              secretRef:
                                properties:
                                  name:
                                    default: ""
                                    type: string
                                type: object
                              volumeName:
                                type: string
                              volumeNamespace:
                                type: string
                            type: object
                          vsphereVolume:
                            properties:
                              fsType:
                                type: string
                              storagePolicyID:
                                type: string
                              storagePolicyName:
                                type: string
                              volumePath:
                                type: string
                            required:
                            - volumePath
                            type: object
                        required:
                        - name
                        type: object
                      maxItems: 128
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - targetJobs
                  type: object
                maxItems: 100
                type: array
              podTemplateOverrides:
                description: "From API 2.1: pod changes, applied before runtimePatches."
                items:
                  properties:
                    metadata:
                      description: Labels and annotations to add or replace.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          type: object
                        finalizers:
                          items:
                            type: string
                          type: array
                        labels:
                          additionalProperties:
                            type: string
                          type: object
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                    spec:
                      description: Changes to the spec.
                      properties:
                        affinity:
                          description: Merged into the pod's affinity; lists are replaced.
                          properties:
                            nodeAffinity:
                              properties:
                                preferredDuringSchedulingIgnoredDuringExecution:
                                  items:
                                    properties:
                                      preference:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchFields:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                        type: object
                                      weight:
                                        format: int32
                                        type: integer
                                    required:
                                    - preference
                                    - weight
                                    type: object
                                  type: array
                                requiredDuringSchedulingIgnoredDuringExecution:
                                  properties:
                                    nodeSelectorTerms:
                                      items:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchFields:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                        type: object
                                      type: array
                                  required:
                                  - nodeSelectorTerms
                                  type: object
                              type: object
                            podAffinity:
                              properties:
                                preferredDuringSchedulingIgnoredDuringExecution:
                                  items:
                                    properties:
                                      podAffinityTerm:
                                        properties:
                                          labelSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                          matchLabelKeys:
                                            items:
                                              type: string
                                            type: array
                                          mismatchLabelKeys:
                                            items:
                                              type: string
                                            type: array
                                          namespaceSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                          namespaces:
                                            items:
                                              type: string
                                            type: array
                                          topologyKey:
                                            type: string
                                        required:
                                        - topologyKey
                                        type: object
                                      weight:
                                        format: int32
                                        type: integer
                                    required:
                                    - podAffinityTerm
                                    - weight
                                    type: object
                                  type: array
                                requiredDuringSchedulingIgnoredDuringExecution:
                                  items:
                                    properties:
                                      labelSelector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        type: object
                                      matchLabelKeys:
                                        items:
                                          type: string
                                        type: array
                                      mismatchLabelKeys:
                                        items:
                                          type: string
                                        type: array
                                      namespaceSelector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        type: object
                                      namespaces:
                                        items:
                                          type: string
                                        type: array
                                      topologyKey:
                                        type: string
                                    required:
                                    - topologyKey
                                    type: object
                                  type: array
                              type: object
                            podAntiAffinity:
                              properties:
                                preferredDuringSchedulingIgnoredDuringExecution:
                                  items:
                                    properties:
                                      podAffinityTerm:
                                        properties:
                                          labelSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                          matchLabelKeys:
                                            items:
                                              type: string
                                            type: array
                                          mismatchLabelKeys:
                                            items:
                                              type: string
                                            type: array
                                          namespaceSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                          namespaces:
                                            items:
                                              type: string
                                            type: array
                                          topologyKey:
                                            type: string
                                        required:
                                        - topologyKey
                                        type: object
                                      weight:
                                        format: int32
                                        type: integer
                                    required:
                                    - podAffinityTerm
                                    - weight
                                    type: object
                                  type: array
                                requiredDuringSchedulingIgnoredDuringExecution:
                                  items:
                                    properties:
                                      labelSelector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        type: object
                                      matchLabelKeys:
                                        items:
                                          type: string
                                        type: array
                                      mismatchLabelKeys:
                                        items:
                                          type: string
                                        type: array
                                      namespaceSelector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        type: object
                                      namespaces:
                                        items:
                                          type: string
                                        type: array
                                      topologyKey:
                                        type: string
                                    required:
                                    - topologyKey
                                    type: object
                                  type: array
                              type: object
                          type: object
                        containers:
                          description: Changes to containers that the runtime has.
                          items:
                            properties:
                              env:
                                description: >-
                                  Variables to add or replace. Use trainer.env or initializer env for those
                                  containers.
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                    valueFrom:
                                      properties:
                                        configMapKeyRef:
                                          properties:
                                            key:
                                              type: string
                                            name:
                                              type: string
                                            optional:
                                              type: boolean
                                          required:
                                          - key
                                          - name
                                          type: object
                                        fieldRef:
                                          properties:
                                            apiVersion:
                                              type: string
                                            fieldPath:
                                              type: string
                                          required:
                                          - fieldPath
                                          type: object
                                        fileKeyRef:
                                          properties:
                                            key:
                                              type: string
                                            optional:
                                              type: boolean
                                            path:
                                              type: string
                                            volumeName:
                                              type: string
                                          required:
                                          - key
                                          - path
                                          - volumeName
                                          type: object
                                        resourceFieldRef:
                                          properties:
                                            containerName:
                                              type: string
                                            divisor:
                                              maxItems: 0
                                              maxProperties: 0
                                              not:
                                                enum:
                                                - true
                                                - false
                                                - []
                                                - {}
                                              pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                              x-kubernetes-preserve-unknown-fields: true
                                            resource:
                                              type: string
                                          required:
                                          - resource
                                          type: object
                                        secretKeyRef:
                                          properties:
                                            key:
                                              type: string
                                            name:
                                              type: string
                                            optional:
                                              type: boolean
                                          required:
                                          - key
                                          - name
                                          type: object
                                      type: object
                                  required:
                                  - name
                                  type: object
                                maxItems: 128
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              name:
                                description: The container to change.
                                maxLength: 253
                                minLength: 1
                                type: string
                              securityContext:
                                description: Merged into the container's security context.
                                properties:
                                  allowPrivilegeEscalation:
                                    type: boolean
                                  appArmorProfile:
                                    properties:
                                      localhostProfile:
                                        type: string
                                      type:
                                        type: string
                                    required:
                                    - type
                                    type: object
                                  capabilities:
                                    properties:
                                      add:
                                        items:
                                          type: string
                                        type: array
                                      drop:
                                        items:
                                          type: string
                                        type: array
                                    type: object
                                  privileged:
                                    type: boolean
                                  procMount:
                                    type: string
                                  readOnlyRootFilesystem:
                                    type: boolean
                                  runAsGroup:
                                    format: int64
                                    type: integer
                                  runAsNonRoot:
                                    type: boolean
                                  runAsUser:
                                    format: int64
                                    type: integer
                                  seLinuxOptions:
                                    properties:
                                      level:
                                        type: string
                                      role:
                                        type: string
                                      type:
                                        type: string
                                      user:
                                        type: string
                                    type: object
                                  seccompProfile:
                                    properties:
                                      localhostProfile:
                                        type: string
                                      type:
                                        type: string
                                    required:
                                    - type
                                    type: object
                                  windowsOptions:
                                    properties:
                                      gmsaCredentialSpec:
                                        type: string
                                      gmsaCredentialSpecName:
                                        type: string
                                      hostProcess:
                                        type: boolean
                                      runAsUserName:
                                        type: string
                                    type: object
                                type: object
                              volumeMounts:
                                description: Mounts to add or replace, by path.
                                items:
                                  properties:
                                    bindMountOptions:
                                      items:
                                        type: string
                                      type: array
                                    mountPath:
                                      type: string
                                    mountPropagation:
                                      type: string
                                    name:
                                      type: string
                                    readOnly:
                                      type: boolean
                                    recursiveReadOnly:
                                      type: string
                                    subPath:
                                      type: string
                                    subPathExpr:
                                      type: string
                                  required:
                                  - mountPath
                                  - name
                                  type: object
                                maxItems: 128
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                            required:
                            - name
                            type: object
                          maxItems: 64
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                          x-kubernetes-validations:
                          - message: >-
                              env of node, dataset-initializer and model-initializer cannot be patched; use
                              trainer.env or the initializer's env
                            rule: >-
                              self.all(c, !(c.name in ['node', 'dataset-initializer', 'model-initializer'])
                              || !has(c.env) || size(c.env) == 0)
                        imagePullSecrets:
                          description: Pull secrets to add.
                          items:
                            properties:
                              name:
                                default: ""
                                type: string
                            type: object
                          maxItems: 64
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        initContainers:
                          description: Changes to init containers that the runtime has.
                          items:
                            properties:
                              env:
                                description: >-
                                  Variables to add or replace. Use trainer.env or initializer env for those
                                  containers.
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                    valueFrom:
                                      properties:
                                        configMapKeyRef:
                                          properties:
                                            key:
                                              type: string
                                            name:
                                              type: string
                                            optional:
                                              type: boolean
                                          required:
                                          - key
                                          - name
                                          type: object
                                        fieldRef:
                                          properties:
                                            apiVersion:
                                              type: string
                                            fieldPath:
                                              type: string
                                          required:
                                          - fieldPath
                                          type: object
                                        fileKeyRef:
                                          properties:
                                            key:
                                              type: string
                                            optional:
                                              type: boolean
                                            path:
                                              type: string
                                            volumeName:
                                              type: string
                                          required:
                                          - key
                                          - path
                                          - volumeName
                                          type: object
                                        resourceFieldRef:
                                          properties:
                                            containerName:
                                              type: string
                                            divisor:
                                              maxItems: 0
                                              maxProperties: 0
                                              not:
                                                enum:
                                                - true
                                                - false
                                                - []
                                                - {}
                                              pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                              x-kubernetes-preserve-unknown-fields: true
                                            resource:
                                              type: string
                                          required:
                                          - resource
                                          type: object
                                        secretKeyRef:
                                          properties:
                                            key:
                                              type: string
                                            name:
                                              type: string
                                            optional:
                                              type: boolean
                                          required:
                                          - key
                                          - name
                                          type: object
                                      type: object
                                  required:
                                  - name
                                  type: object
                                maxItems: 128
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              name:
                                description: The container to change.
                                maxLength: 253
                                minLength: 1
                                type: string
                              securityContext:
                                description: Merged into the container's security context.
                                properties:
                                  allowPrivilegeEscalation:
                                    type: boolean
                                  appArmorProfile:
                                    properties:
                                      localhostProfile:
                                        type: string
                                      type:
                                        type: string
                                    required:
                                    - type
                                    type: object
                                  capabilities:
                                    properties:
                                      add:
                                        items:
                                          type: string
                                        type: array
                                      drop:
                                        items:
                                          type: string
                                        type: array
                                    type: object
                                  privileged:
                                    type: boolean
                                  procMount:
                                    type: string
                                  readOnlyRootFilesystem:
                                    type: boolean
                                  runAsGroup:
                                    format: int64
                                    type: integer
                                  runAsNonRoot:
                                    type: boolean
                                  runAsUser:
                                    format: int64
                                    type: integer
                                  seLinuxOptions:
                                    properties:
                                      level:
                                        type: string
                                      role:
                                        type: string
                                      type:
                                        type: string
                                      user:
                                        type: string
                                    type: object
                                  seccompProfile:
                                    properties:
                                      localhostProfile:
                                        type: string
                                      type:
                                        type: string
                                    required:
                                    - type
                                    type: object
                                  windowsOptions:
                                    properties:
                                      gmsaCredentialSpec:
                                        type: string
                                      gmsaCredentialSpecName:
                                        type: string
                                      hostProcess:
                                        type: boolean
                                      runAsUserName:
                                        type: string
                                    type: object
                                type: object
                              volumeMounts:
                                description: Mounts to add or replace, by path.
                                items:
                                  properties:
                                    bindMountOptions:
                                      items:
                                        type: string
                                      type: array
                                    mountPath:
                                      type: string
                                    mountPropagation:
                                      type: string
                                    name:
                                      type: string
                                    readOnly:
                                      type: boolean
                                    recursiveReadOnly:
                                      type: string
                                    subPath:
                                      type: string
                                    subPathExpr:
                                      type: string
                                  required:
                                  - mountPath
                                  - name
                                  type: object
                                maxItems: 128
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                            required:
                            - name
                            type: object
                          maxItems: 64
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        nodeSelector:
                          additionalProperties:
                            type: string
                          description: Merged by key into the pod's node selector.
                          type: object
                        schedulingGates:
                          description: Scheduling gates to add.
                          items:
                            properties:
                              name:
                                type: string
                            required:
                            - name
                            type: object
                          maxItems: 16
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        securityContext:
                          description: Merged into the pod's security context.
                          properties:
                            appArmorProfile:
                              properties:
                                localhostProfile:
                                  type: string
                                type:
                                  type: string
                              required:
                              - type
                              type: object
                            fsGroup:
                              format: int64
                              type: integer
                            fsGroupChangePolicy:
                              type: string
                            runAsGroup:
                              format: int64
                              type: integer
                            runAsNonRoot:
                              type: boolean
                            runAsUser:
                              format: int64
                              type: integer
                            seLinuxChangePolicy:
                              type: string
                            seLinuxOptions:
                              properties:
                                level:
                                  type: string
                                role:
                                  type: string
                                type:
                                  type: string
                                user:
                                  type: string
                              type: object
                            seccompProfile:
                              properties:
                                localhostProfile:
                                  type: string
                                type:
                                  type: string
                              required:
                              - type
                              type: object
                            supplementalGroups:
                              items:
                                format: int64
                                type: integer
                              type: array
                            supplementalGroupsPolicy:
                              type: string
                            sysctls:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              type: array
                            windowsOptions:
                              properties:
                                gmsaCredentialSpec:
                                  type: string
                                gmsaCredentialSpecName:
                                  type: string
                                hostProcess:
                                  type: boolean
                                runAsUserName:
                                  type: string
                              type: object
                          type: object
                        serviceAccountName:
                          description: Replaces the pod's service account.
                          maxLength: 253
                          type: string
                        terminationGracePeriodSeconds:
                          description: Replaces the pod's grace period.
                          format: int64
                          minimum: 0
                          type: integer
                        tolerations:
                          description: Replaces the pod's tolerations.
                          items:
                            properties:
                              effect:
                                type: string
                              key:
                                type: string
                              operator:
                                type: string
                              tolerationSeconds:
                                format: int64
                                type: integer
                              value:
                                type: string
                            type: object
                          maxItems: 128
                          type: array
                        volumes:
                          description: Volumes to add or replace, by name.
                          items:
                            properties:
                              awsElasticBlockStore:
                                properties:
                                  fsType:
                                    type: string
                                  partition:
                                    format: int32
                                    type: integer
                                  readOnly:
                                    type: boolean
                                  volumeID:
                                    type: string
                                required:
                                - volumeID
                                type: object
                              azureDisk:
                                properties:
                                  cachingMode:
                                    type: string
                                  diskName:
                                    type: string
                                  diskURI:
                                    type: string
                                  fsType:
                                    type: string
                                  kind:
                                    type: string
                                  readOnly:
                                    type: boolean
                                required:
                                - diskName
                                - diskURI
                                type: object
                              azureFile:
                                properties:
                                  readOnly:
                                    type: boolean
                                  secretName:
                                    type: string
                                  shareName:
                                    type: string
                                required:
                                - secretName
                                - shareName
                                type: object
                              cephfs:
                                properties:
                                  monitors:
                                    items:
                                      type: string
                                    type: array
                                  path:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  secretFile:
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                    type: object
                                  user:
                                    type: string
                                required:
                                - monitors
                                type: object
                              cinder:
                                properties:
                                  fsType:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                    type: object
                                  volumeID:
                                    type: string
                                required:
                                - volumeID
                                type: object
                              configMap:
                                properties:
                                  defaultMode:
                                    format: int32
                                    type: integer
                                  defaultUser:
                                    format: int64
                                    type: integer
                                  items:
                                    items:
                                      properties:
                                        key:
                                          type: string
                                        mode:
                                          format: int32
                                          type: integer
                                        path:
                                          type: string
                                        user:
                                          format: int64
                                          type: integer
                                      required:
                                      - key
                                      - path
                                      type: object
                                    type: array
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - name
                                type: object
                              csi:
                                properties:
                                  driver:
                                    type: string
                                  fsType:
                                    type: string
                                  nodePublishSecretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                    type: object
                                  readOnly:
                                    type: boolean
                                  volumeAttributes:
                                    additionalProperties:
                                      type: string
                                    type: object
                                required:
                                - driver
                                type: object
                              downwardAPI:
                                properties:
                                  defaultMode:
                                    format: int32
                                    type: integer
                                  defaultUser:
                                    format: int64
                                    type: integer
                                  items:
                                    items:
                                      properties:
                                        fieldRef:
                                          properties:
                                            apiVersion:
                                              type: string
                                            fieldPath:
                                              type: string
                                          required:
                                          - fieldPath
                                          type: object
                                        mode:
                                          format: int32
                                          type: integer
                                        path:
                                          type: string
                                        resourceFieldRef:
                                          properties:
                                            containerName:
                                              type: string
                                            divisor:
                                              maxItems: 0
                                              maxProperties: 0
                                              not:
                                                enum:
                                                - true
                                                - false
                                                - []
                                                - {}
                                              pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                              x-kubernetes-preserve-unknown-fields: true
                                            resource:
                                              type: string
                                          required:
                                          - resource
                                          type: object
                                        user:
                                          format: int64
                                          type: integer
                                      required:
                                      - path
                                      type: object
                                    type: array
                                type: object
                              emptyDir:
                                properties:
                                  medium:
                                    type: string
                                  mode:
                                    format: int32
                                    type: integer
                                  sizeLimit:
                                    maxItems: 0
                                    maxProperties: 0
                                    not:
                                      enum:
                                      - true
                                      - false
                                      - []
                                      - {}
                                    pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                              ephemeral:
                                properties:
                                  volumeClaimTemplate:
                                    properties:
                                      metadata:
                                        properties:
                                          annotations:
                                            additionalProperties:
                                              type: string
                                            type: object
                                          finalizers:
                                            items:
                                              type: string
                                            type: array
                                          labels:
                                            additionalProperties:
                                              type: string
                                            type: object
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                        type: object
                                      spec:
                                        properties:
                                          accessModes:
                                            items:
                                              type: string
                                            type: array
                                          dataSource:
                                            properties:
                                              apiGroup:
                                                type: string
                                              kind:
                                                type: string
                                              name:
                                                type: string
                                            required:
                                            - kind
                                            - name
                                            type: object
                                          dataSourceRef:
                                            properties:
                                              apiGroup:
                                                type: string
                                              kind:
                                                type: string
                                              name:
                                                type: string
                                              namespace:
                                                type: string
                                            required:
                                            - kind
                                            - name
                                            type: object
                                          resources:
                                            properties:
                                              limits:
                                                additionalProperties:
                                                  maxItems: 0
                                                  maxProperties: 0
                                                  not:
                                                    enum:
                                                    - true
                                                    - false
                                                    - []
                                                    - {}
                                                  pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                                  x-kubernetes-preserve-unknown-fields: true
                                                type: object
                                              requests:
                                                additionalProperties:
                                                  maxItems: 0
                                                  maxProperties: 0
                                                  not:
                                                    enum:
                                                    - true
                                                    - false
                                                    - []
                                                    - {}
                                                  pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                                  x-kubernetes-preserve-unknown-fields: true
                                                type: object
                                            type: object
                                          selector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                          storageClassName:
                                            type: string
                                          volumeAttributesClassName:
                                            type: string
                                          volumeMode:
                                            type: string
                                          volumeName:
                                            type: string
                                        type: object
                                    required:
                                    - spec
                                    type: object
                                type: object
                              fc:
                                properties:
                                  fsType:
                                    type: string
                                  lun:
                                    format: int32
                                    type: integer
                                  readOnly:
                                    type: boolean
                                  targetWWNs:
                                    items:
                                      type: string
                                    type: array
                                  wwids:
                                    items:
                                      type: string
                                    type: array
                                type: object
                              flexVolume:
                                properties:
                                  driver:
                                    type: string
                                  fsType:
                                    type: string
                                  options:
                                    additionalProperties:
                                      type: string
                                    type: object
                                  readOnly:
                                    type: boolean
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                    type: object
                                required:
                                - driver
                                type: object
                              flocker:
                                properties:
                                  datasetName:
                                    type: string
                                  datasetUUID:
                                    type: string
                                type: object
                              gcePersistentDisk:
                                properties:
                                  fsType:
                                    type: string
                                  partition:
                                    format: int32
                                    type: integer
                                  pdName:
                                    type: string
                                  readOnly:
                                    type: boolean
                                required:
                                - pdName
                                type: object
                              gitRepo:
                                properties:
                                  directory:
                                    type: string
                                  repository:
                                    type: string
                                  revision:
                                    type: string
                                required:
                                - repository
                                type: object
                              glusterfs:
                                properties:
                                  endpoints:
                                    type: string
                                  path:
                                    type: string
                                  readOnly:
                                    type: boolean
                                required:
                                - endpoints
                                - path
                                type: object
                              hostPath:
                                properties:
                                  path:
                                    type: string
                                  type:
                                    type: string
                                required:
                                - path
                                type: object
                              image:
                                properties:
                                  pullPolicy:
                                    type: string
                                  reference:
                                    type: string
                                type: object
                              iscsi:
                                properties:
                                  chapAuthDiscovery:
                                    type: boolean
                                  chapAuthSession:
                                    type: boolean
                                  fsType:
                                    type: string
                                  initiatorName:
                                    type: string
                                  iqn:
                                    type: string
                                  iscsiInterface:
                                    type: string
                                  lun:
                                    format: int32
                                    type: integer
                                  portals:
                                    items:
                                      type: string
                                    type: array
                                  readOnly:
                                    type: boolean
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                    type: object
                                  targetPortal:
                                    type: string
                                required:
                                - iqn
                                - lun
                                - targetPortal
                                type: object
                              name:
                                type: string
                              nfs:
                                properties:
                                  path:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  server:
                                    type: string
                                required:
                                - path
                                - server
                                type: object
                              persistentVolumeClaim:
                                properties:
                                  claimName:
                                    type: string
                                  readOnly:
                                    type: boolean
                                required:
                                - claimName
                                type: object
                              photonPersistentDisk:
                                properties:
                                  fsType:
                                    type: string
                                  pdID:
                                    type: string
                                required:
                                - pdID
                                type: object
                              portworxVolume:
                                properties:
                                  fsType:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  volumeID:
                                    type: string
                                required:
                                - volumeID
                                type: object
                              projected:
                                properties:
                                  defaultMode:
                                    format: int32
                                    type: integer
                                  defaultUser:
                                    format: int64
                                    type: integer
                                  sources:
                                    items:
                                      properties:
                                        clusterTrustBundle:
                                          properties:
                                            labelSelector:
                                              properties:
                                                matchExpressions:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
                                                        items:
                                                          type: string
                                                        type: array
                                                    required:
                                                    - key
                                                    - operator
                                                    type: object
                                                  type: array
                                                matchLabels:
                                                  additionalProperties:
                                                    type: string
                                                  type: object
                                              type: object
                                            name:
                                              type: string
                                            optional:
                                              type: boolean
                                            path:
                                              type: string
                                            signerName:
                                              type: string
                                            user:
                                              format: int64
                                              type: integer
                                          required:
                                          - path
                                          type: object
                                        configMap:
                                          properties:
                                            items:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  mode:
                                                    format: int32
                                                    type: integer
                                                  path:
                                                    type: string
                                                  user:
                                                    format: int64
                                                    type: integer
                                                required:
                                                - key
                                                - path
                                                type: object
                                              type: array
                                            name:
                                              type: string
                                            optional:
                                              type: boolean
                                          required:
                                          - name
                                          type: object
                                        downwardAPI:
                                          properties:
                                            items:
                                              items:
                                                properties:
                                                  fieldRef:
                                                    properties:
                                                      apiVersion:
                                                        type: string
                                                      fieldPath:
                                                        type: string
                                                    required:
                                                    - fieldPath
                                                    type: object
                                                  mode:
                                                    format: int32
                                                    type: integer
                                                  path:
                                                    type: string
                                                  resourceFieldRef:
                                                    properties:
                                                      containerName:
                                                        type: string
                                                      divisor:
                                                        maxItems: 0
                                                        maxProperties: 0
                                                        not:
                                                          enum:
                                                          - true
                                                          - false
                                                          - []
                                                          - {}
                                                        pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                                        x-kubernetes-preserve-unknown-fields: true
                                                      resource:
                                                        type: string
                                                    required:
                                                    - resource
                                                    type: object
                                                  user:
                                                    format: int64
                                                    type: integer
                                                required:
                                                - path
                                                type: object
                                              type: array
                                          type: object
                                        podCertificate:
                                          properties:
                                            certificateChainPath:
                                              type: string
                                            credentialBundlePath:
                                              type: string
                                            keyPath:
                                              type: string
                                            keyType:
                                              type: string
                                            maxExpirationSeconds:
                                              format: int32
                                              type: integer
                                            signerName:
                                              type: string
                                            user:
                                              format: int64
                                              type: integer
                                            userAnnotations:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          required:
                                          - keyType
                                          - signerName
                                          type: object
                                        secret:
                                          properties:
                                            items:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  mode:
                                                    format: int32
                                                    type: integer
                                                  path:
                                                    type: string
                                                  user:
                                                    format: int64
                                                    type: integer
                                                required:
                                                - key
                                                - path
                                                type: object
                                              type: array
                                            name:
                                              type: string
                                            optional:
                                              type: boolean
                                          required:
                                          - name
                                          type: object
                                        serviceAccountToken:
                                          properties:
                                            audience:
                                              type: string
                                            expirationSeconds:
                                              format: int64
                                              type: integer
                                            path:
                                              type: string
                                            user:
                                              format: int64
                                              type: integer
                                          required:
                                          - path
                                          type: object
                                      type: object
                                    type: array
                                type: object
                              quobyte:
                                properties:
                                  group:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  registry:
                                    type: string
                                  tenant:
                                    type: string
                                  user:
                                    type: string
                                  volume:
                                    type: string
                                required:
                                - registry
                                - volume
                                type: object
                              rbd:
                                properties:
                                  fsType:
                                    type: string
                                  image:
                                    type: string
                                  keyring:
                                    type: string
                                  monitors:
                                    items:
                                      type: string
                                    type: array
                                  pool:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                    type: object
                                  user:
                                    type: string
                                required:
                                - image
                                - monitors
                                type: object
                              scaleIO:
                                properties:
                                  fsType:
                                    type: string
                                  gateway:
                                    type: string
                                  protectionDomain:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                    type: object
                                  sslEnabled:
                                    type: boolean
                                  storageMode:
                                    type: string
                                  storagePool:
                                    type: string
                                  system:
                                    type: string
                                  volumeName:
                                    type: string
                                required:
                                - gateway
                                - secretRef
                                - system
                                type: object
                              secret:
                                properties:
                                  defaultMode:
                                    format: int32
                                    type: integer
                                  defaultUser:
                                    format: int64
                                    type: integer
                                  items:
                                    items:
                                      properties:
                                        key:
                                          type: string
                                        mode:
                                          format: int32
                                          type: integer
                                        path:
                                          type: string
                                        user:
                                          format: int64
                                          type: integer
                                      required:
                                      - key
                                      - path
                                      type: object
                                    type: array
                                  optional:
                                    type: boolean
                                  secretName:
                                    type: string
                                type: object
                              storageos:
                                properties:
                                  fsType:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                    type: object
                                  volumeName:
                                    type: string
                                  volumeNamespace:
                                    type: string
                                type: object
                              vsphereVolume:
                                properties:
                                  fsType:
                                    type: string
                                  storagePolicyID:
                                    type: string
                                  storagePolicyName:
                                    type: string
                                  volumePath:
                                    type: string
                                required:
                                - volumePath
                                type: object
                            required:
                            - name
                            type: object
                          maxItems: 128
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                      type: object
                    targetJobs:
                      description: The replicated jobs to change.
                      items:
                        properties:
                          name:
                            description: A replicated job's name.
                            type: string
                        required:
                        - name
                        type: object
                      type: array
                  required:
                  - targetJobs
                  type: object
                maxItems: 100
                type: array
              runtimePatches:
                description: >-
                  Changes to the runtime's templates, applied in order. Editable only around a
                  suspension.
                items:
                  properties:
                    manager:
                      description: "Who owns this patch, as a domain and a path: example.com/team."
                      maxLength: 253
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: manager must be a domain and a path, such as example.com/team
                        rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/.+$')
                    time:
                      description: When the patch was written. It does not affect the order.
                      format: date-time
                      type: string
                    trainingRuntimeSpec:
                      description: The changes.
                      properties:
                        template:
                          description: Changes to the runtime's template.
                          properties:
                            metadata:
                              description: Labels and annotations to add or replace.
                              properties:
                                annotations:
                                  additionalProperties:
                                    type: string
                                  type: object
                                finalizers:
                                  items:
                                    type: string
                                  type: array
                                labels:
                                  additionalProperties:
                                    type: string
                                  type: object
                                name:
                                  type: string
                                namespace:
                                  type: string
                              type: object
                            spec:
                              description: Changes to the spec.
                              properties:
                                replicatedJobs:
                                  description: Changes to each of the runtime's replicated jobs.
                                  items:
                                    properties:
                                      name:
                                        description: The replicated job to change.
                                        maxLength: 253
                                        minLength: 1
                                        type: string
                                      template:
                                        description: Changes to its Job template.
                                        properties:
                                          metadata:
                                            description: Labels and annotations to add or replace.
                                            properties:
                                              annotations:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                              finalizers:
                                                items:
                                                  type: string
                                                type: array
                                              labels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                              name:
                                                type: string
                                              namespace:
                                                type: string
                                            type: object
                                          spec:
                                            description: Changes to the spec.
                                            properties:
                                              template:
                                                description: Changes to the pod template.
                                                properties:
                                                  metadata:
                                                    description: Labels and annotations to add or replace.
                                                    properties:
                                                      annotations:
                                                        additionalProperties:
                                                          type: string
                                                        type: object
                                                      finalizers:
                                                        items:
                                                          type: string
                                                        type: array
                                                      labels:
                                                        additionalProperties:
                                                          type: string
                                                        type: object
                                                      name:
                                                        type: string
                                                      namespace:
                                                        type: string
                                                    type: object
                                                  spec:
                                                    description: Changes to the spec.
                                                    properties:
                                                      affinity:
                                                        description: Merged into the pod's affinity; lists are replaced.
                                                        properties:
                                                          nodeAffinity:
                                                            properties:
                                                              preferredDuringSchedulingIgnoredDuringExecution:
                                                                items:
                                                                  properties:
                                                                    preference:
                                                                      properties:
                                                                        matchExpressions:
                                                                          items:
                                                                            properties:
                                                                              key:
                                                                                type: string
                                                                              operator:
                                                                                type: string
                                                                              values:
                                                                                items:
                                                                                  type: string
                                                                                type: array
                                                                            required:
                                                                            - key
                                                                            - operator
                                                                            type: object
                                                                          type: array
                                                                        matchFields:
                                                                          items:
                                                                            properties:
                                                                              key:
                                                                                type: string
                                                                              operator:
                                                                                type: string
                                                                              values:
                                                                                items:
                                                                                  type: string
                                                                                type: array
                                                                            required:
                                                                            - key
                                                                            - operator
                                                                            type: object
                                                                          type: array
                                                                      type: object
                                                                    weight:
                                                                      format: int32
                                                                      type: integer
                                                                  required:
                                                                  - preference
                                                                  - weight
                                                                  type: object
                                                                type: array
                                                              requiredDuringSchedulingIgnoredDuringExecution:
                                                                properties:
                                                                  nodeSelectorTerms:
                                                                    items:
                                                                      properties:
                                                                        matchExpressions:
                                                                          items:
                                                                            properties:
                                                                              key:
                                                                                type: string
                                                                              operator:
                                                                                type: string
                                                                              values:
                                                                                items:
                                                                                  type: string
                                                                                type: array
                                                                            required:
                                                                            - key
                                                                            - operator
                                                                            type: object
                                                                          type: array
                                                                        matchFields:
                                                                          items:
                                                                            properties:
                                                                              key:
                                                                                type: string
                                                                              operator:
                                                                                type: string
                                                                              values:
                                                                                items:
                                                                                  type: string
                                                                                type: array
                                                                            required:
                                                                            - key
                                                                            - operator
                                                                            type: object
                                                                          type: array
                                                                      type: object
                                                                    type: array
                                                                required:
                                                                - nodeSelectorTerms
                                                                type: object
                                                            type: object
                                                          podAffinity:
                                                            properties:
                                                              preferredDuringSchedulingIgnoredDuringExecution:
                                                                items:
                                                                  properties:
                                                                    podAffinityTerm:
                                                                      properties:
                                                                        labelSelector:
                                                                          properties:
                                                                            matchExpressions:
                                                                              items:
                                                                                properties:
                                                                                  key:
                                                                                    type: string
                                                                                  operator:
                                                                                    type: string
                                                                                  values:
                                                                                    items:
                                                                                      type: string
                                                                                    type: array
                                                                                required:
                                                                                - key
                                                                                - operator
                                                                                type: object
                                                                              type: array
                                                                            matchLabels:
                                                                              additionalProperties:
                                                                                type: string
                                                                              type: object
                                                                          type: object
                                                                        matchLabelKeys:
                                                                          items:
                                                                            type: string
                                                                          type: array
                                                                        mismatchLabelKeys:
                                                                          items:
                                                                            type: string
                                                                          type: array
                                                                        namespaceSelector:
                                                                          properties:
                                                                            matchExpressions:
                                                                              items:
                                                                                properties:
                                                                                  key:
                                                                                    type: string
                                                                                  operator:
                                                                                    type: string
                                                                                  values:
                                                                                    items:
                                                                                      type: string
                                                                                    type: array
                                                                                required:
                                                                                - key
                                                                                - operator
                                                                                type: object
                                                                              type: array
                                                                            matchLabels:
                                                                              additionalProperties:
                                                                                type: string
                                                                              type: object
                                                                          type: object
                                                                        namespaces:
                                                                          items:
                                                                            type: string
                                                                          type: array
                                                                        topologyKey:
                                                                          type: string
                                                                      required:
                                                                      - topologyKey
                                                                      type: object
                                                                    weight:
                                                                      format: int32
                                                                      type: integer
                                                                  required:
                                                                  - podAffinityTerm
                                                                  - weight
                                                                  type: object
                                                                type: array
                                                              requiredDuringSchedulingIgnoredDuringExecution:
                                                                items:
                                                                  properties:
                                                                    labelSelector:
                                                                      properties:
                                                                        matchExpressions:
                                                                          items:
                                                                            properties:
                                                                              key:
                                                                                type: string
                                                                              operator:
                                                                                type: string
                                                                              values:
                                                                                items:
                                                                                  type: string
                                                                                type: array
                                                                            required:
                                                                            - key
                                                                            - operator
                                                                            type: object
                                                                          type: array
                                                                        matchLabels:
                                                                          additionalProperties:
                                                                            type: string
                                                                          type: object
                                                                      type: object
                                                                    matchLabelKeys:
                                                                      items:
                                                                        type: string
                                                                      type: array
                                                                    mismatchLabelKeys:
                                                                      items:
                                                                        type: string
                                                                      type: array
                                                                    namespaceSelector:
                                                                      properties:
                                                                        matchExpressions:
                                                                          items:
                                                                            properties:
                                                                              key:
                                                                                type: string
                                                                              operator:
                                                                                type: string
                                                                              values:
                                                                                items:
                                                                                  type: string
                                                                                type: array
                                                                            required:
                                                                            - key
                                                                            - operator
                                                                            type: object
                                                                          type: array
                                                                        matchLabels:
                                                                          additionalProperties:
                                                                            type: string
                                                                          type: object
                                                                      type: object
                                                                    namespaces:
                                                                      items:
                                                                        type: string
                                                                      type: array
                                                                    topologyKey:
                                                                      type: string
                                                                  required:
                                                                  - topologyKey
                                                                  type: object
                                                                type: array
                                                            type: object
                                                          podAntiAffinity:
                                                            properties:
                                                              preferredDuringSchedulingIgnoredDuringExecution:
                                                                items:
                                                                  properties:
                                                                    podAffinityTerm:
                                                                      properties:
                                                                        labelSelector:
                                                                          properties:
                                                                            matchExpressions:
                                                                              items:
                                                                                properties:
                                                                                  key:
                                                                                    type: string
                                                                                  operator:
                                                                                    type: string
                                                                                  values:
                                                                                    items:
                                                                                      type: string
                                                                                    type: array
                                                                                required:
                                                                                - key
                                                                                - operator
                                                                                type: object
                                                                              type: array
                                                                            matchLabels:
                                                                              additionalProperties:
                                                                                type: string
                                                                              type: object
                                                                          type: object
                                                                        matchLabelKeys:
                                                                          items:
                                                                            type: string
                                                                          type: array
                                                                        mismatchLabelKeys:
                                                                          items:
                                                                            type: string
                                                                          type: array
                                                                        namespaceSelector:
                                                                          properties:
                                                                            matchExpressions:
                                                                              items:
                                                                                properties:
                                                                                  key:
                                                                                    type: string
                                                                                  operator:
                                                                                    type: string
                                                                                  values:
                                                                                    items:
                                                                                      type: string
                                                                                    type: array
                                                                                required:
                                                                                - key
                                                                                - operator
                                                                                type: object
                                                                              type: array
                                                                            matchLabels:
                                                                              additionalProperties:
                                                                                type: string
                                                                              type: object
                                                                          type: object
                                                                        namespaces:
                                                                          items:
                                                                            type: string
                                                                          type: array
                                                                        topologyKey:
                                                                          type: string
                                                                      required:
                                                                      - topologyKey
                                                                      type: object
                                                                    weight:
                                                                      format: int32
                                                                      type: integer
                                                                  required:
                                                                  - podAffinityTerm
                                                                  - weight
                                                                  type: object
                                                                type: array
                                                              requiredDuringSchedulingIgnoredDuringExecution:
                                                                items:
                                                                  properties:
                                                                    labelSelector:
                                                                      properties:
                                                                        matchExpressions:
                                                                          items:
                                                                            properties:
                                                                              key:
                                                                                type: string
                                                                              operator:
                                                                                type: string
                                                                              values:
                                                                                items:
                                                                                  type: string
                                                                                type: array
                                                                            required:
                                                                            - key
                                                                            - operator
                                                                            type: object
                                                                          type: array
                                                                        matchLabels:
                                                                          additionalProperties:
                                                                            type: string
                                                                          type: object
                                                                      type: object
                                                                    matchLabelKeys:
                                                                      items:
                                                                        type: string
                                                                      type: array
                                                                    mismatchLabelKeys:
                                                                      items:
                                                                        type: string
                                                                      type: array
                                                                    namespaceSelector:
                                                                      properties:
                                                                        matchExpressions:
                                                                          items:
                                                                            properties:
                                                                              key:
                                                                                type: string
                                                                              operator:
                                                                                type: string
                                                                              values:
                                                                                items:
                                                                                  type: string
                                                                                type: array
                                                                            required:
                                                                            - key
                                                                            - operator
                                                                            type: object
                                                                          type: array
                                                                        matchLabels:
                                                                          additionalProperties:
                                                                            type: string
                                                                          type: object
                                                                      type: object
                                                                    namespaces:
                                                                      items:
                                                                        type: string
                                                                      type: array
                                                                    topologyKey:
                                                                      type: string
                                                                  required:
                                                                  - topologyKey
                                                                  type: object
                                                                type: array
                                                            type: object
                                                        type: object
                                                      containers:
                                                        description: Changes to containers that the runtime has.
                                                        items:
                                                          properties:
                                                            env:
                                                              description: >-
                                                                Variables to add or replace. Use trainer.env or initializer env for those
                                                                containers.
                                                              items:
                                                                properties:
                                                                  name:
                                                                    type: string
                                                                  value:
                                                                    type: string
                                                                  valueFrom:
                                                                    properties:
                                                                      configMapKeyRef:
                                                                        properties:
                                                                          key:
                                                                            type: string
                                                                          name:
                                                                            type: string
                                                                          optional:
                                                                            type: boolean
                                                                        required:
                                                                        - key
                                                                        - name
                                                                        type: object
                                                                      fieldRef:
                                                                        properties:
                                                                          apiVersion:
                                                                            type: string
                                                                          fieldPath:
                                                                            type: string
                                                                        required:
                                                                        - fieldPath
                                                                        type: object
                                                                      fileKeyRef:
                                                                        properties:
                                                                          key:
                                                                            type: string
                                                                          optional:
                                                                            type: boolean
                                                                          path:
                                                                            type: string
                                                                          volumeName:
                                                                            type: string
                                                                        required:
                                                                        - key
                                                                        - path
                                                                        - volumeName
                                                                        type: object
                                                                      resourceFieldRef:
                                                                        properties:
                                                                          containerName:
                                                                            type: string
                                                                          divisor:
                                                                            maxItems: 0
                                                                            maxProperties: 0
                                                                            not:
                                                                              enum:
                                                                              - true
                                                                              - false
                                                                              - []
                                                                              - {}
                                                                            pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                          resource:
                                                                            type: string
                                                                        required:
                                                                        - resource
                                                                        type: object
                                                                      secretKeyRef:
                                                                        properties:
                                                                          key:
                                                                            type: string
                                                                          name:
                                                                            type: string
                                                                          optional:
                                                                            type: boolean
                                                                        required:
                                                                        - key
                                                                        - name
                                                                        type: object
                                                                    type: object
                                                                required:
                                                                - name
                                                                type: object
                                                              maxItems: 128
                                                              type: array
                                                              x-kubernetes-list-map-keys:
                                                              - name
                                                              x-kubernetes-list-type: map
                                                            name:
                                                              description: The container to change.
                                                              maxLength: 253
                                                              minLength: 1
                                                              type: string
                                                            securityContext:
                                                              description: Merged into the container's security context.
                                                              properties:
                                                                allowPrivilegeEscalation:
                                                                  type: boolean
                                                                appArmorProfile:
                                                                  properties:
                                                                    localhostProfile:
                                                                      type: string
                                                                    type:
                                                                      type: string
                                                                  required:
                                                                  - type
                                                                  type: object
                                                                capabilities:
                                                                  properties:
                                                                    add:
                                                                      items:
                                                                        type: string
                                                                      type: array
                                                                    drop:
                                                                      items:
                                                                        type: string
                                                                      type: array
                                                                  type: object
                                                                privileged:
                                                                  type: boolean
                                                                procMount:
                                                                  type: string
                                                                readOnlyRootFilesystem:
                                                                  type: boolean
                                                                runAsGroup:
                                                                  format: int64
                                                                  type: integer
                                                                runAsNonRoot:
                                                                  type: boolean
                                                                runAsUser:
                                                                  format: int64
                                                                  type: integer
                                                                seLinuxOptions:
                                                                  properties:
                                                                    level:
                                                                      type: string
                                                                    role:
                                                                      type: string
                                                                    type:
                                                                      type: string
                                                                    user:
                                                                      type: string
                                                                  type: object
                                                                seccompProfile:
                                                                  properties:
                                                                    localhostProfile:
                                                                      type: string
                                                                    type:
                                                                      type: string
                                                                  required:
                                                                  - type
                                                                  type: object
                                                                windowsOptions:
                                                                  properties:
                                                                    gmsaCredentialSpec:
                                                                      type: string
                                                                    gmsaCredentialSpecName:
                                                                      type: string
                                                                    hostProcess:
                                                                      type: boolean
                                                                    runAsUserName:
                                                                      type: string
                                                                  type: object
                                                              type: object
                                                            volumeMounts:
                                                              description: Mounts to add or replace, by path.
                                                              items:
                                                                properties:
                                                                  bindMountOptions:
                                                                    items:
                                                                      type: string
                                                                    type: array
                                                                  mountPath:
                                                                    type: string
                                                                  mountPropagation:
                                                                    type: string
                                                                  name:
                                                                    type: string
                                                                  readOnly:
                                                                    type: boolean
                                                                  recursiveReadOnly:
                                                                    type: string
                                                                  subPath:
                                                                    type: string
                                                                  subPathExpr:
                                                                    type: string
                                                                required:
                                                                - mountPath
                                                                - name
                                                                type: object
                                                              maxItems: 128
                                                              type: array
                                                              x-kubernetes-list-map-keys:
                                                              - name
                                                              x-kubernetes-list-type: map
                                                          required:
                                                          - name
                                                          type: object
                                                        maxItems: 64
                                                        type: array
                                                        x-kubernetes-list-map-keys:
                                                        - name
                                                        x-kubernetes-list-type: map
                                                        x-kubernetes-validations:
                                                        - message: >-
                                                            env of node, dataset-initializer and model-initializer cannot be patched; use
                                                            trainer.env or the initializer's env
                                                          rule: >-
                                                            self.all(c, !(c.name in ['node', 'dataset-initializer', 'model-initializer'])
                                                            || !has(c.env) || size(c.env) == 0)
                                                      imagePullSecrets:
                                                        description: Pull secrets to add.
                                                        items:
                                                          properties:
                                                            name:
                                                              default: ""
                                                              type: string
                                                          type: object
                                                        maxItems: 64
                                                        type: array
                                                        x-kubernetes-list-map-keys:
                                                        - name
                                                        x-kubernetes-list-type: map
                                                        x-kubernetes-validations:
                                                        - message: cannot be changed
                                                          rule: self == oldSelf
                                                      initContainers:
                                                        description: Changes to init containers that the runtime has.
                                                        items:
                                                          properties:
                                                            env:
                                                              description: >-
                                                                Variables to add or replace. Use trainer.env or initializer env for those
                                                                containers.
                                                              items:
                                                                properties:
                                                                  name:
                                                                    type: string
                                                                  value:
                                                                    type: string
                                                                  valueFrom:
                                                                    properties:
                                                                      configMapKeyRef:
                                                                        properties:
                                                                          key:
                                                                            type: string
                                                                          name:
                                                                            type: string
                                                                          optional:
                                                                            type: boolean
                                                                        required:
                                                                        - key
                                                                        - name
                                                                        type: object
                                                                      fieldRef:
                                                                        properties:
                                                                          apiVersion:
                                                                            type: string
                                                                          fieldPath:
                                                                            type: string
                                                                        required:
                                                                        - fieldPath
                                                                        type: object
                                                                      fileKeyRef:
                                                                        properties:
                                                                          key:
                                                                            type: string
                                                                          optional:
                                                                            type: boolean
                                                                          path:
                                                                            type: string
                                                                          volumeName:
                                                                            type: string
                                                                        required:
                                                                        - key
                                                                        - path
                                                                        - volumeName
                                                                        type: object
                                                                      resourceFieldRef:
                                                                        properties:
                                                                          containerName:
                                                                            type: string
                                                                          divisor:
                                                                            maxItems: 0
                                                                            maxProperties: 0
                                                                            not:
                                                                              enum:
                                                                              - true
                                                                              - false
                                                                              - []
                                                                              - {}
                                                                            pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                          resource:
                                                                            type: string
                                                                        required:
                                                                        - resource
                                                                        type: object
                                                                      secretKeyRef:
                                                                        properties:
                                                                          key:
                                                                            type: string
                                                                          name:
                                                                            type: string
                                                                          optional:
                                                                            type: boolean
                                                                        required:
                                                                        - key
                                                                        - name
                                                                        type: object
                                                                    type: object
                                                                required:
                                                                - name
                                                                type: object
                                                              maxItems: 128
                                                              type: array
                                                              x-kubernetes-list-map-keys:
                                                              - name
                                                              x-kubernetes-list-type: map
                                                            name:
                                                              description: The container to change.
                                                              maxLength: 253
                                                              minLength: 1
                                                              type: string
                                                            securityContext:
                                                              description: Merged into the container's security context.
                                                              properties:
                                                                allowPrivilegeEscalation:
                                                                  type: boolean
                                                                appArmorProfile:
                                                                  properties:
                                                                    localhostProfile:
                                                                      type: string
                                                                    type:
                                                                      type: string
                                                                  required:
                                                                  - type
                                                                  type: object
                                                                capabilities:
                                                                  properties:
                                                                    add:
                                                                      items:
                                                                        type: string
                                                                      type: array
                                                                    drop:
                                                                      items:
                                                                        type: string
                                                                      type: array
                                                                  type: object
                                                                privileged:
                                                                  type: boolean
                                                                procMount:
                                                                  type: string
                                                                readOnlyRootFilesystem:
                                                                  type: boolean
                                                                runAsGroup:
                                                                  format: int64
                                                                  type: integer
                                                                runAsNonRoot:
                                                                  type: boolean
                                                                runAsUser:
                                                                  format: int64
                                                                  type: integer
                                                                seLinuxOptions:
                                                                  properties:
                                                                    level:
                                                                      type: string
                                                                    role:
                                                                      type: string
                                                                    type:
                                                                      type: string
                                                                    user:
                                                                      type: string
                                                                  type: object
                                                                seccompProfile:
                                                                  properties:
                                                                    localhostProfile:
                                                                      type: string
                                                                    type:
                                                                      type: string
                                                                  required:
                                                                  - type
                                                                  type: object
                                                                windowsOptions:
                                                                  properties:
                                                                    gmsaCredentialSpec:
                                                                      type: string
                                                                    gmsaCredentialSpecName:
                                                                      type: string
                                                                    hostProcess:
                                                                      type: boolean
                                                                    runAsUserName:
                                                                      type: string
                                                                  type: object
                                                              type: object
                                                            volumeMounts:
                                                              description: Mounts to add or replace, by path.
                                                              items:
                                                                properties:
                                                                  bindMountOptions:
                                                                    items:
                                                                      type: string
                                                                    type: array
                                                                  mountPath:
                                                                    type: string
                                                                  mountPropagation:
                                                                    type: string
                                                                  name:
                                                                    type: string
                                                                  readOnly:
                                                                    type: boolean
                                                                  recursiveReadOnly:
                                                                    type: string
                                                                  subPath:
                                                                    type: string
                                                                  subPathExpr:
                                                                    type: string
                                                                required:
                                                                - mountPath
                                                                - name
                                                                type: object
                                                              maxItems: 128
                                                              type: array
                                                              x-kubernetes-list-map-keys:
                                                              - name
                                                              x-kubernetes-list-type: map
                                                          required:
                                                          - name
                                                          type: object
                                                        maxItems: 64
                                                        type: array
                                                        x-kubernetes-list-map-keys:
                                                        - name
                                                        x-kubernetes-list-type: map
                                                      nodeSelector:
                                                        additionalProperties:
                                                          type: string
                                                        description: Merged by key into the pod's node selector.
                                                        type: object
                                                      schedulingGates:
                                                        description: Scheduling gates to add.
                                                        items:
                                                          properties:
                                                            name:
                                                              type: string
                                                          required:
                                                          - name
                                                          type: object
                                                        maxItems: 16
                                                        type: array
                                                        x-kubernetes-list-map-keys:
                                                        - name
                                                        x-kubernetes-list-type: map
                                                      securityContext:
                                                        description: Merged into the pod's security context.
                                                        properties:
                                                          appArmorProfile:
                                                            properties:
                                                              localhostProfile:
                                                                type: string
                                                              type:
                                                                type: string
                                                            required:
                                                            - type
                                                            type: object
                                                          fsGroup:
                                                            format: int64
                                                            type: integer
                                                          fsGroupChangePolicy:
                                                            type: string
                                                          runAsGroup:
                                                            format: int64
                                                            type: integer
                                                          runAsNonRoot:
                                                            type: boolean
                                                          runAsUser:
                                                            format: int64
                                                            type: integer
                                                          seLinuxChangePolicy:
                                                            type: string
                                                          seLinuxOptions:
                                                            properties:
                                                              level:
                                                                type: string
                                                              role:
                                                                type: string
                                                              type:
                                                                type: string
                                                              user:
                                                                type: string
                                                            type: object
                                                          seccompProfile:
                                                            properties:
                                                              localhostProfile:
                                                                type: string
                                                              type:
                                                                type: string
                                                            required:
                                                            - type
                                                            type: object
                                                          supplementalGroups:
                                                            items:
                                                              format: int64
                                                              type: integer
                                                            type: array
                                                          supplementalGroupsPolicy:
                                                            type: string
                                                          sysctls:
                                                            items:
                                                              properties:
                                                                name:
                                                                  type: string
                                                                value:
                                                                  type: string
                                                              required:
                                                              - name
                                                              - value
                                                              type: object
                                                            type: array
                                                          windowsOptions:
                                                            properties:
                                                              gmsaCredentialSpec:
                                                                type: string
                                                              gmsaCredentialSpecName:
                                                                type: string
                                                              hostProcess:
                                                                type: boolean
                                                              runAsUserName:
                                                                type: string
                                                            type: object
                                                        type: object
                                                      serviceAccountName:
                                                        description: Replaces the pod's service account.
                                                        maxLength: 253
                                                        type: string
                                                        x-kubernetes-validations:
                                                        - message: cannot be changed
                                                          rule: self == oldSelf
                                                      terminationGracePeriodSeconds:
                                                        description: Replaces the pod's grace period.
                                                        format: int64
                                                        minimum: 0
                                                        type: integer
                                                        x-kubernetes-validations:
                                                        - message: cannot be changed
                                                          rule: self == oldSelf
                                                      tolerations:
                                                        description: Replaces the pod's tolerations.
                                                        items:
                                                          properties:
                                                            effect:
                                                              type: string
                                                            key:
                                                              type: string
                                                            operator:
                                                              type: string
                                                            tolerationSeconds:
                                                              format: int64
                                                              type: integer
                                                            value:
                                                              type: string
                                                          type: object
                                                        maxItems: 128
                                                        type: array
                                                      volumes:
                                                        description: Volumes to add or replace, by name.
                                                        items:
                                                          properties:
                                                            awsElasticBlockStore:
                                                              properties:
                                                                fsType:
                                                                  type: string
                                                                partition:
                                                                  format: int32
                                                                  type: integer
                                                                readOnly:
                                                                  type: boolean
                                                                volumeID:
                                                                  type: string
                                                              required:
                                                              - volumeID
                                                              type: object
                                                            azureDisk:
                                                              properties:
                                                                cachingMode:
                                                                  type: string
                                                                diskName:
                                                                  type: string
                                                                diskURI:
                                                                  type: string
                                                                fsType:
                                                                  type: string
                                                                kind:
                                                                  type: string
                                                                readOnly:
                                                                  type: boolean
                                                              required:
                                                              - diskName
                                                              - diskURI
                                                              type: object
                                                            azureFile:
                                                              properties:
                                                                readOnly:
                                                                  type: boolean
                                                                secretName:
                                                                  type: string
                                                                shareName:
                                                                  type: string
                                                              required:
                                                              - secretName
                                                              - shareName
                                                              type: object
                                                            cephfs:
                                                              properties:
                                                                monitors:
                                                                  items:
                                                                    type: string
                                                                  type: array
                                                                path:
                                                                  type: string
                                                                readOnly:
                                                                  type: boolean
                                                                secretFile:
                                                                  type: string
                                                                secretRef:
                                                                  properties:
                                                                    name:
                                                                      default: ""
                                                                      type: string
                                                                  type: object
                                                                user:
                                                                  type: string
                                                              required:
                                                              - monitors
                                                              type: object
                                                            cinder:
                                                              properties:
                                                                fsType:
                                                                  type: string
                                                                readOnly:
                                                                  type: boolean
                                                                secretRef:
                                                                  properties:
                                                                    name:
                                                                      default: ""
                                                                      type: string
                                                                  type: object
                                                                volumeID:
                                                                  type: string
                                                              required:
                                                              - volumeID
                                                              type: object
                                                            configMap:
                                                              properties:
                                                                defaultMode:
                                                                  format: int32
                                                                  type: integer
                                                                defaultUser:
                                                                  format: int64
                                                                  type: integer
                                                                items:
                                                                  items:
                                                                    properties:
                                                                      key:
                                                                        type: string
                                                                      mode:
                                                                        format: int32
                                                                        type: integer
                                                                      path:
                                                                        type: string
                                                                      user:
                                                                        format: int64
                                                                        type: integer
                                                                    required:
                                                                    - key
                                                                    - path
                                                                    type: object
                                                                  type: array
                                                                name:
                                                                  type: string
                                                                optional:
                                                                  type: boolean
                                                              required:
                                                              - name
                                                              type: object
                                                            csi:
                                                              properties:
                                                                driver:
                                                                  type: string
                                                                fsType:
                                                                  type: string
                                                                nodePublishSecretRef:
                                                                  properties:
                                                                    name:
                                                                      default: ""
                                                                      type: string
                                                                  type: object
                                                                readOnly:
                                                                  type: boolean
                                                                volumeAttributes:
                                                                  additionalProperties:
                                                                    type: string
                                                                  type: object
                                                              required:
                                                              - driver
                                                              type: object
                                                            downwardAPI:
                                                              properties:
                                                                defaultMode:
                                                                  format: int32
                                                                  type: integer
                                                                defaultUser:
                                                                  format: int64
                                                                  type: integer
                                                                items:
                                                                  items:
                                                                    properties:
                                                                      fieldRef:
                                                                        properties:
                                                                          apiVersion:
                                                                            type: string
                                                                          fieldPath:
                                                                            type: string
                                                                        required:
                                                                        - fieldPath
                                                                        type: object
                                                                      mode:
                                                                        format: int32
                                                                        type: integer
                                                                      path:
                                                                        type: string
                                                                      resourceFieldRef:
                                                                        properties:
                                                                          containerName:
                                                                            type: string
                                                                          divisor:
                                                                            maxItems: 0
                                                                            maxProperties: 0
                                                                            not:
                                                                              enum:
                                                                              - true
                                                                              - false
                                                                              - []
                                                                              - {}
                                                                            pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                          resource:
                                                                            type: string
                                                                        required:
                                                                        - resource
                                                                        type: object
                                                                      user:
                                                                        format: int64
                                                                        type: integer
                                                                    required:
                                                                    - path
                                                                    type: object
                                                                  type: array
                                                              type: object
                                                            emptyDir:
                                                              properties:
                                                                medium:
                                                                  type: string
                                                                mode:
                                                                  format: int32
                                                                  type: integer
                                                                sizeLimit:
                                                                  maxItems: 0
                                                                  maxProperties: 0
                                                                  not:
                                                                    enum:
                                                                    - true
                                                                    - false
                                                                    - []
                                                                    - {}
                                                                  pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                                                  x-kubernetes-preserve-unknown-fields: true
                                                              type: object
                                                            ephemeral:
                                                              properties:
                                                                volumeClaimTemplate:
                                                                  properties:
                                                                    metadata:
                                                                      properties:
                                                                        annotations:
                                                                          additionalProperties:
                                                                            type: string
                                                                          type: object
                                                                        finalizers:
                                                                          items:
                                                                            type: string
                                                                          type: array
                                                                        labels:
                                                                          additionalProperties:
                                                                            type: string
                                                                          type: object
                                                                        name:
                                                                          type: string
                                                                        namespace:
                                                                          type: string
                                                                      type: object
                                                                    spec:
                                                                      properties:
                                                                        accessModes:
                                                                          items:
                                                                            type: string
                                                                          type: array
                                                                        dataSource:
                                                                          properties:
                                                                            apiGroup:
                                                                              type: string
                                                                            kind:
                                                                              type: string
                                                                            name:
                                                                              type: string
                                                                          required:
                                                                          - kind
                                                                          - name
                                                                          type: object
                                                                        dataSourceRef:
                                                                          properties:
                                                                            apiGroup:
                                                                              type: string
                                                                            kind:
                                                                              type: string
                                                                            name:
                                                                              type: string
                                                                            namespace:
                                                                              type: string
                                                                          required:
                                                                          - kind
                                                                          - name
                                                                          type: object
                                                                        resources:
                                                                          properties:
                                                                            limits:
                                                                              additionalProperties:
                                                                                maxItems: 0
                                                                                maxProperties: 0
                                                                                not:
                                                                                  enum:
                                                                                  - true
                                                                                  - false
                                                                                  - []
                                                                                  - {}
                                                                                pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                              type: object
                                                                            requests:
                                                                              additionalProperties:
                                                                                maxItems: 0
                                                                                maxProperties: 0
                                                                                not:
                                                                                  enum:
                                                                                  - true
                                                                                  - false
                                                                                  - []
                                                                                  - {}
                                                                                pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                              type: object
                                                                          type: object
                                                                        selector:
                                                                          properties:
                                                                            matchExpressions:
                                                                              items:
                                                                                properties:
                                                                                  key:
                                                                                    type: string
                                                                                  operator:
                                                                                    type: string
                                                                                  values:
                                                                                    items:
                                                                                      type: string
                                                                                    type: array
                                                                                required:
                                                                                - key
                                                                                - operator
                                                                                type: object
                                                                              type: array
                                                                            matchLabels:
                                                                              additionalProperties:
                                                                                type: string
                                                                              type: object
                                                                          type: object
                                                                        storageClassName:
                                                                          type: string
                                                                        volumeAttributesClassName:
                                                                          type: string
                                                                        volumeMode:
                                                                          type: string
                                                                        volumeName:
                                                                          type: string
                                                                      type: object
                                                                  required:
                                                                  - spec
                                                                  type: object
                                                              type: object
                                                            fc:
                                                              properties:
                                                                fsType:
                                                                  type: string
                                                                lun:
                                                                  format: int32
                                                                  type: integer
                                                                readOnly:
                                                                  type: boolean
                                                                targetWWNs:
                                                                  items:
                                                                    type: string
                                                                  type: array
                                                                wwids:
                                                                  items:
                                                                    type: string
                                                                  type: array
                                                              type: object
                                                            flexVolume:
                                                              properties:
                                                                driver:
                                                                  type: string
                                                                fsType:
                                                                  type: string
                                                                options:
                                                                  additionalProperties:
                                                                    type: string
                                                                  type: object
                                                                readOnly:
                                                                  type: boolean
                                                                secretRef:
                                                                  properties:
                                                                    name:
                                                                      default: ""
                                                                      type: string
                                                                  type: object
                                                              required:
                                                              - driver
                                                              type: object
                                                            flocker:
                                                              properties:
                                                                datasetName:
                                                                  type: string
                                                                datasetUUID:
                                                                  type: string
                                                              type: object
                                                            gcePersistentDisk:
                                                              properties:
                                                                fsType:
                                                                  type: string
                                                                partition:
                                                                  format: int32
                                                                  type: integer
                                                                pdName:
                                                                  type: string
                                                                readOnly:
                                                                  type: boolean
                                                              required:
                                                              - pdName
                                                              type: object
                                                            gitRepo:
                                                              properties:
                                                                directory:
                                                                  type: string
                                                                repository:
                                                                  type: string
                                                                revision:
                                                                  type: string
                                                              required:
                                                              - repository
                                                              type: object
                                                            glusterfs:
                                                              properties:
                                                                endpoints:
                                                                  type: string
                                                                path:
                                                                  type: string
                                                                readOnly:
                                                                  type: boolean
                                                              required:
                                                              - endpoints
                                                              - path
                                                              type: object
                                                            hostPath:
                                                              properties:
                                                                path:
                                                                  type: string
                                                                type:
                                                                  type: string
                                                              required:
                                                              - path
                                                              type: object
                                                            image:
                                                              properties:
                                                                pullPolicy:
                                                                  type: string
                                                                reference:
                                                                  type: string
                                                              type: object
                                                            iscsi:
                                                              properties:
                                                                chapAuthDiscovery:
                                                                  type: boolean
                                                                chapAuthSession:
                                                                  type: boolean
                                                                fsType:
                                                                  type: string
                                                                initiatorName:
                                                                  type: string
                                                                iqn:
                                                                  type: string
                                                                iscsiInterface:
                                                                  type: string
                                                                lun:
                                                                  format: int32
                                                                  type: integer
                                                                portals:
                                                                  items:
                                                                    type: string
                                                                  type: array
                                                                readOnly:
                                                                  type: boolean
                                                                secretRef:
                                                                  properties:
                                                                    name:
                                                                      default: ""
                                                                      type: string
                                                                  type: object
                                                                targetPortal:
                                                                  type: string
                                                              required:
                                                              - iqn
                                                              - lun
                                                              - targetPortal
                                                              type: object
                                                            name:
                                                              type: string
                                                            nfs:
                                                              properties:
                                                                path:
                                                                  type: string
                                                                readOnly:
                                                                  type: boolean
                                                                server:
                                                                  type: string
                                                              required:
                                                              - path
                                                              - server
                                                              type: object
                                                            persistentVolumeClaim:
                                                              properties:
                                                                claimName:
                                                                  type: string
                                                                readOnly:
                                                                  type: boolean
                                                              required:
                                                              - claimName
                                                              type: object
                                                            photonPersistentDisk:
                                                              properties:
                                                                fsType:
                                                                  type: string
                                                                pdID:
                                                                  type: string
                                                              required:
                                                              - pdID
                                                              type: object
                                                            portworxVolume:
                                                              properties:
                                                                fsType:
                                                                  type: string
                                                                readOnly:
                                                                  type: boolean
                                                                volumeID:
                                                                  type: string
                                                              required:
                                                              - volumeID
                                                              type: object
                                                            projected:
                                                              properties:
                                                                defaultMode:
                                                                  format: int32
                                                                  type: integer
                                                                defaultUser:
                                                                  format: int64
                                                                  type: integer
                                                                sources:
                                                                  items:
                                                                    properties:
                                                                      clusterTrustBundle:
                                                                        properties:
                                                                          labelSelector:
                                                                            properties:
                                                                              matchExpressions:
                                                                                items:
                                                                                  properties:
                                                                                    key:
                                                                                      type: string
                                                                                    operator:
                                                                                      type: string
                                                                                    values:
                                                                                      items:
                                                                                        type: string
                                                                                      type: array
                                                                                  required:
                                                                                  - key
                                                                                  - operator
                                                                                  type: object
                                                                                type: array
                                                                              matchLabels:
                                                                                additionalProperties:
                                                                                  type: string
                                                                                type: object
                                                                            type: object
                                                                          name:
                                                                            type: string
                                                                          optional:
                                                                            type: boolean
                                                                          path:
                                                                            type: string
                                                                          signerName:
                                                                            type: string
                                                                          user:
                                                                            format: int64
                                                                            type: integer
                                                                        required:
                                                                        - path
                                                                        type: object
                                                                      configMap:
                                                                        properties:
                                                                          items:
                                                                            items:
                                                                              properties:
                                                                                key:
                                                                                  type: string
                                                                                mode:
                                                                                  format: int32
                                                                                  type: integer
                                                                                path:
                                                                                  type: string
                                                                                user:
                                                                                  format: int64
                                                                                  type: integer
                                                                              required:
                                                                              - key
                                                                              - path
                                                                              type: object
                                                                            type: array
                                                                          name:
                                                                            type: string
                                                                          optional:
                                                                            type: boolean
                                                                        required:
                                                                        - name
                                                                        type: object
                                                                      downwardAPI:
                                                                        properties:
                                                                          items:
                                                                            items:
                                                                              properties:
                                                                                fieldRef:
                                                                                  properties:
                                                                                    apiVersion:
                                                                                      type: string
                                                                                    fieldPath:
                                                                                      type: string
                                                                                  required:
                                                                                  - fieldPath
                                                                                  type: object
                                                                                mode:
                                                                                  format: int32
                                                                                  type: integer
                                                                                path:
                                                                                  type: string
                                                                                resourceFieldRef:
                                                                                  properties:
                                                                                    containerName:
                                                                                      type: string
                                                                                    divisor:
                                                                                      maxItems: 0
                                                                                      maxProperties: 0
                                                                                      not:
                                                                                        enum:
                                                                                        - true
                                                                                        - false
                                                                                        - []
                                                                                        - {}
                                                                                      pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                    resource:
                                                                                      type: string
                                                                                  required:
                                                                                  - resource
                                                                                  type: object
                                                                                user:
                                                                                  format: int64
                                                                                  type: integer
                                                                              required:
                                                                              - path
                                                                              type: object
                                                                            type: array
                                                                        type: object
                                                                      podCertificate:
                                                                        properties:
                                                                          certificateChainPath:
                                                                            type: string
                                                                          credentialBundlePath:
                                                                            type: string
                                                                          keyPath:
                                                                            type: string
                                                                          keyType:
                                                                            type: string
                                                                          maxExpirationSeconds:
                                                                            format: int32
                                                                            type: integer
                                                                          signerName:
                                                                            type: string
                                                                          user:
                                                                            format: int64
                                                                            type: integer
                                                                          userAnnotations:
                                                                            additionalProperties:
                                                                              type: string
                                                                            type: object
                                                                        required:
                                                                        - keyType
                                                                        - signerName
                                                                        type: object
                                                                      secret:
                                                                        properties:
                                                                          items:
                                                                            items:
                                                                              properties:
                                                                                key:
                                                                                  type: string
                                                                                mode:
                                                                                  format: int32
                                                                                  type: integer
                                                                                path:
                                                                                  type: string
                                                                                user:
                                                                                  format: int64
                                                                                  type: integer
                                                                              required:
                                                                              - key
                                                                              - path
                                                                              type: object
                                                                            type: array
                                                                          name:
                                                                            type: string
                                                                          optional:
                                                                            type: boolean
                                                                        required:
                                                                        - name
                                                                        type: object
                                                                      serviceAccountToken:
                                                                        properties:
                                                                          audience:
                                                                            type: string
                                                                          expirationSeconds:
                                                                            format: int64
                                                                            type: integer
                                                                          path:
                                                                            type: string
                                                                          user:
                                                                            format: int64
                                                                            type: integer
                                                                        required:
                                                                        - path
                                                                        type: object
                                                                    type: object
                                                                  type: array
                                                              type: object
                                                            quobyte:
                                                              properties:
                                                                group:
                                                                  type: string
                                                                readOnly:
                                                                  type: boolean
                                                                registry:
                                                                  type: string
                                                                tenant:
                                                                  type: string
                                                                user:
                                                                  type: string
                                                                volume:
                                                                  type: string
                                                              required:
                                                              - registry
                                                              - volume
                                                              type: object
                                                            rbd:
                                                              properties:
                                                                fsType:
                                                                  type: string
                                                                image:
                                                                  type: string
                                                                keyring:
                                                                  type: string
                                                                monitors:
                                                                  items:
                                                                    type: string
                                                                  type: array
                                                                pool:
                                                                  type: string
                                                                readOnly:
                                                                  type: boolean
                                                                secretRef:
                                                                  properties:
                                                                    name:
                                                                      default: ""
                                                                      type: string
                                                                  type: object
                                                                user:
                                                                  type: string
                                                              required:
                                                              - image
                                                              - monitors
                                                              type: object
                                                            scaleIO:
                                                              properties:
                                                                fsType:
                                                                  type: string
                                                                gateway:
                                                                  type: string
                                                                protectionDomain:
                                                                  type: string
                                                                readOnly:
                                                                  type: boolean
                                                                secretRef:
                                                                  properties:
                                                                    name:
                                                                      default: ""
                                                                      type: string
                                                                  type: object
                                                                sslEnabled:
                                                                  type: boolean
                                                                storageMode:
                                                                  type: string
                                                                storagePool:
                                                                  type: string
                                                                system:
                                                                  type: string
                                                                volumeName:
                                                                  type: string
                                                              required:
                                                              - gateway
                                                              - secretRef
                                                              - system
                                                              type: object
                                                            secret:
                                                              properties:
                                                                defaultMode:
                                                                  format: int32
                                                                  type: integer
                                                                defaultUser:
                                                                  format: int64
                                                                  type: integer
                                                                items:
                                                                  items:
                                                                    properties:
                                                                      key:
                                                                        type: string
                                                                      mode:
                                                                        format: int32
                                                                        type: integer
                                                                      path:
                                                                        type: string
                                                                      user:
                                                                        format: int64
                                                                        type: integer
                                                                    required:
                                                                    - key
                                                                    - path
                                                                    type: object
                                                                  type: array
                                                                optional:
                                                                  type: boolean
                                                                secretName:
                                                                  type: string
                                                              type: object
                                                            storageos:
                                                              properties:
                                                                fsType:
                                                                  type: string
                                                                readOnly:
                                                                  type: boolean
                                                                secretRef:
                                                                  properties:
                                                                    name:
                                                                      default: ""
                                                                      type: string
                                                                  type: object
                                                                volumeName:
                                                                  type: string
                                                                volumeNamespace:
                                                                  type: string
                                                              type: object
                                                            vsphereVolume:
                                                              properties:
                                                                fsType:
                                                                  type: string
                                                                storagePolicyID:
                                                                  type: string
                                                                storagePolicyName:
                                                                  type: string
                                                                volumePath:
                                                                  type: string
                                                              required:
                                                              - volumePath
                                                              type: object
                                                          required:
                                                          - name
                                                          type: object
                                                        maxItems: 128
                                                        type: array
                                                        x-kubernetes-list-map-keys:
                                                        - name
                                                        x-kubernetes-list-type: map
                                                    type: object
                                                type: object
                                            type: object
                                        type: object
                                    required:
                                    - name
                                    type: object
                                  maxItems: 100
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                              type: object
                          type: object
                      type: object
                  required:
                  - manager
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - manager
                x-kubernetes-list-type: map
              runtimeRef:
                description: >-
                  The runtime that supplies the pod templates. It is copied when the job is first
                  seen.
                properties:
                  apiGroup:
                    default: trainer.kubeflow.org
                    description: The runtime's API group.
                    enum:
                    - trainer.kubeflow.org
                    maxLength: 253
                    type: string
                  kind:
                    default: ClusterTrainingRuntime
                    description: ClusterTrainingRuntime, or TrainingRuntime for one in the job's namespace.
                    enum:
                    - ClusterTrainingRuntime
                    - TrainingRuntime
                    maxLength: 253
                    type: string
                  name:
                    description: The runtime's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              suspend:
                default: false
                description: Stops the job's pods until it is set back to false.
                type: boolean
              trainer:
                description: Overrides for the training container. They cannot be changed.
                properties:
                  args:
                    description: Replaces the runtime's args.
                    items:
                      maxLength: 1048576
                      type: string
                    maxItems: 128
                    type: array
                  command:
                    description: Replaces the runtime's command, and keeps its args.
                    items:
                      maxLength: 1048576
                      type: string
                    maxItems: 128
                    type: array
                  env:
                    description: Variables to add or replace.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            fileKeyRef:
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  maxItems: 0
                                  maxProperties: 0
                                  not:
                                    enum:
                                    - true
                                    - false
                                    - []
                                    - {}
                                  pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                  x-kubernetes-preserve-unknown-fields: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  image:
                    description: Replaces the runtime's image.
                    maxLength: 500
                    type: string
                  numNodes:
                    description: How many pods train.
                    format: int32
                    minimum: 0
                    type: integer
                  numProcPerNode:
                    description: Processes in each pod. Omit it for one per GPU, or else one per CPU.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: >-
                        numProcPerNode must be an integer of 1 or more; omit it in place of auto, cpu
                        or gpu
                      rule: type(self) == int && self >= 1
                  resourcesPerNode:
                    description: >-
                      Requests and limits of each pod's training container, merged by key over the
                      runtime's.
                    properties:
                      claims:
                        items:
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      limits:
                        additionalProperties:
                          maxItems: 0
                          maxProperties: 0
                          not:
                            enum:
                            - true
                            - false
                            - []
                            - {}
                          pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                      requests:
                        additionalProperties:
                          maxItems: 0
                          maxProperties: 0
                          not:
                            enum:
                            - true
                            - false
                            - []
                            - {}
                          pattern: ^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                type: object
            required:
            - runtimeRef
            type: object
            x-kubernetes-validations:
            - message: trainer and initializer cannot be added or removed; create a new TrainJob
              rule: >-
                has(self.trainer) == has(oldSelf.trainer) && has(self.initializer) ==
                has(oldSelf.initializer)
          status:
            description: What has become of the job.
            properties:
              conditions:
                description: >-
                  Suspended, Complete or Failed. A running job has none, as the Kubeflow SDK
                  expects.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              jobsStatus:
                description: Counts of Jobs, not pods, for each replicated job.
                items:
                  properties:
                    active:
                      description: Unfinished Jobs with a pending or running pod.
                      format: int32
                      minimum: 0
                      type: integer
                    failed:
                      description: Jobs that failed.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      description: The replicated job.
                      maxLength: 253
                      minLength: 1
                      type: string
                    ready:
                      description: Unfinished Jobs whose pods are all ready or done.
                      format: int32
                      minimum: 0
                      type: integer
                    succeeded:
                      description: Jobs that succeeded.
                      format: int32
                      minimum: 0
                      type: integer
                    suspended:
                      description: Unfinished Jobs that are suspended.
                      format: int32
                      minimum: 0
                      type: integer
                  required:
                  - name
                  - ready
                  - succeeded
                  - failed
                  - active
                  - suspended
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              traceId:
                description: The ID of the job's trace.
                type: string
              trainerStatus:
                description: The training code's latest progress report.
                properties:
                  estimatedRemainingSeconds:
                    description: How long it expects to go on.
                    format: int32
                    minimum: 0
                    type: integer
                  lastUpdatedTime:
                    description: When it sent this report.
                    format: date-time
                    type: string
                  metrics:
                    description: Its latest measurements.
                    items:
                      properties:
                        name:
                          description: What was measured.
                          maxLength: 64
                          minLength: 1
                          type: string
                        value:
                          description: The measurement.
                          maxLength: 64
                          minLength: 1
                          type: string
                      required:
                      - name
                      - value
                      type: object
                    maxItems: 256
                    type: array
                  progressPercentage:
                    description: How far training has come.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                required:
                - lastUpdatedTime
                type: object
              traintrace:
                description: What Kubernetes would forget about the job's life.
                properties:
                  attempt:
                    description: The current attempt, from 0.
                    format: int64
                    minimum: 0
                    type: integer
                  avoidedNodes:
                    description: Nodes that new pods keep off, unless nothing else fits.
                    items:
                      type: string
                    type: array
                  backOff:
                    description: When the latest restart may be launched.
                    properties:
                      streak:
                        default: 0
                        description: Restarts in quick succession.
                        format: int64
                        minimum: 0
                        type: integer
                      until:
                        default: "1970-01-01T00:00:00Z"
                        format: date-time
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  cause:
                    description: The kind of the finding that ended a failed job.
                    type: string
                  claims:
                    description: PersistentVolumeClaims to delete then.
                    items:
                      type: string
                    type: array
                  delivered:
                    description: Whether the collector has acknowledged all of the job's spans.
                    type: boolean
                  errors:
                    description: How many reconcile passes failed.
                    format: int64
                    minimum: 0
                    type: integer
                  expiresAt:
                    description: When the Jobs, the Service and the claims below are deleted.
                    format: date-time
                    type: string
                  failures:
                    description: The failure that was to blame in the early attempts, and in the latest.
                    items:
                      properties:
                        attempt:
                          format: int64
                          minimum: 0
                          type: integer
                        container:
                          type: string
                        exitCode:
                          format: int32
                          type: integer
                        node:
                          type: string
                        pod:
                          type: string
                        rank:
                          description: "The node rank: the pod's completion index."
                          format: int64
                          minimum: 0
                          type: integer
                        reason:
                          type: string
                        tiedWith:
                          description: Some of the other pods that failed within the same second.
                          items:
                            type: string
                          type: array
                        time:
                          format: date-time
                          type: string
                      required:
                      - attempt
                      - time
                      - pod
                      - rank
                      - reason
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  findings:
                    description: What is or was wrong, the likeliest root cause first.
                    items:
                      properties:
                        announced:
                          description: >-
                            When it got its Event and its span. Until then it is a plain fact, and is
                            forgotten if it passes.
                          format: date-time
                          type: string
                        attempt:
                          default: 0
                          format: int64
                          minimum: 0
                          type: integer
                        beside:
                          description: How many of those were in the same container.
                          format: int64
                          minimum: 0
                          type: integer
                        consequence:
                          description: It follows from another finding, and is never the one to blame.
                          type: boolean
                        container:
                          type: string
                        detail:
                          default: ""
                          description: What happened. That of a failure leaves out who and where.
                          type: string
                        error:
                          description: The exception's type, the signal or the exit code.
                          type: string
                        exitCode:
                          description: The container's exit code, which under a launcher is not the rank's.
                          format: int32
                          type: integer
                        first:
                          description: When a failure that keeps recurring first happened.
                          format: date-time
                          type: string
                        fix:
                          type: string
                        id:
                          default: ""
                          description: >-
                            The same failure in the same place has the same ID, however often it happens in
                            one run period.
                          type: string
                        kind:
                          default: ""
                          type: string
                        location:
                          description: FILE:LINE of the innermost frame of the user's own code.
                          type: string
                        log:
                          description: The traceback, or the end of the container's log.
                          type: string
                        looping:
                          description: It fails soon after each restart.
                          type: boolean
                        lostPeer:
                          description: Its error says only that a peer has gone, or did not answer.
                          type: boolean
                        node:
                          type: string
                        order:
                          description: >-
                            The pod's resourceVersion when we first saw it in trouble, which orders what
                            happens within one second.
                          format: int64
                          type: integer
                        others:
                          description: How many other ranks, or else pods, the same happened to.
                          format: int64
                          minimum: 0
                          type: integer
                        passed:
                          description: It went away by itself, with nothing restarted.
                          type: boolean
                        percent:
                          description: The share of the time that a slow rank or loader costs.
                          format: int64
                          minimum: 0
                          type: integer
                        period:
                          description: The index of the run period.
                          format: int64
                          minimum: 0
                          type: integer
                        pod:
                          type: string
                        previous:
                          description: The time before this one.
                          properties:
                            step:
                              format: int64
                              minimum: 0
                              type: integer
                            time:
                              default: "1970-01-01T00:00:00Z"
                              format: date-time
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        rank:
                          description: The process's global rank, if the evidence names one.
                          format: int64
                          minimum: 0
                          type: integer
                        restarted:
                          description: The processes that it was about have been stopped, or have finished.
                          type: boolean
                        restarts:
                          description: How often the container had been restarted by then.
                          format: int64
                          minimum: 0
                          type: integer
                        sidecar:
                          description: The container is not the one that trains.
                          type: boolean
                        since:
                          default: "1970-01-01T00:00:00Z"
                          description: When it began. For a failure that has recurred, this is the latest time.
                          format: date-time
                          type: string
                        slot:
                          description: The place that the pod fills, and that its replacement will.
                          properties:
                            jobIndex:
                              format: int64
                              minimum: 0
                              type: integer
                            nodeRank:
                              default: 0
                              format: int64
                              minimum: 0
                              type: integer
                            replicatedJob:
                              default: ""
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        span:
                          description: The ID of that rank's span.
                          type: string
                        stacks:
                          description: Each distinct stack of a job that makes no progress.
                          items:
                            description: One stack, and the ranks that have it.
                            properties:
                              count:
                                default: 0
                                format: int64
                                minimum: 0
                                type: integer
                              doing:
                                description: What they do, such as "waits in all_reduce 2020" or "is stopped".
                                type: string
                              frames:
                                description: The innermost first.
                                items:
                                  properties:
                                    file:
                                      default: ""
                                      type: string
                                    function:
                                      default: ""
                                      type: string
                                    line:
                                      default: 0
                                      format: int64
                                      minimum: 0
                                      type: integer
                                    own:
                                      description: It is in the user's own code, and not in a library.
                                      type: boolean
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              loaderFrames:
                                description: The stack of the DataLoader worker that they wait for.
                                items:
                                  properties:
                                    file:
                                      default: ""
                                      type: string
                                    function:
                                      default: ""
                                      type: string
                                    line:
                                      default: 0
                                      format: int64
                                      minimum: 0
                                      type: integer
                                    own:
                                      description: It is in the user's own code, and not in a library.
                                      type: boolean
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              ranks:
                                default: ""
                                description: As in 0-4,6. A long list ends in an ellipsis.
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        step:
                          format: int64
                          minimum: 0
                          type: integer
                        survived:
                          description: The job got past it.
                          type: boolean
                        tiedWith:
                          description: Some other pods that failed within the same second, and as likely came first.
                          items:
                            type: string
                          type: array
                        until:
                          description: When it ended. For a failure, that is when its container ran again.
                          format: date-time
                          type: string
                        worldSize:
                          format: int64
                          minimum: 0
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  freeRestarts:
                    description: Restarts for a fault of the cluster, which did not count against maxRestarts.
                    format: int64
                    minimum: 0
                    type: integer
                  givenUp:
                    description: The UIDs of pods that we have decided to delete.
                    items:
                      type: string
                    type: array
                  inPlace:
                    description: The latest restart in place of this run period.
                    properties:
                      round:
                        default: 0
                        description: From 1.
                        format: int64
                        minimum: 0
                        type: integer
                      since:
                        default: "1970-01-01T00:00:00Z"
                        format: date-time
                        type: string
                      started:
                        description: >-
                          When every process of the earlier round had gone, and the new ones were let
                          start.
                        format: date-time
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  jobRestarts:
                    additionalProperties:
                      format: int64
                      minimum: 0
                      type: integer
                    description: How often each Job has been restarted by itself.
                    type: object
                  launches:
                    description: When each replicated job was launched.
                    items:
                      properties:
                        attempt:
                          format: int64
                          minimum: 0
                          type: integer
                        replicatedJob:
                          type: string
                        time:
                          format: date-time
                          type: string
                      required:
                      - replicatedJob
                      - attempt
                      - time
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  message:
                    description: The same in a sentence.
                    type: string
                  meter:
                    description: The GPUs and pods that the job has held.
                    properties:
                      at:
                        default: "1970-01-01T00:00:00Z"
                        description: The time up to which the rest has been counted.
                        format: date-time
                        type: string
                      holding:
                        description: What the job held then.
                        properties:
                          gpus:
                            format: int64
                            type: integer
                          phase:
                            description: Scheduling, Initializing, Restarting or Running.
                            type: string
                          pods:
                            format: int64
                            type: integer
                          since:
                            format: date-time
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      initializing:
                        description: Held while some pod pulled its image or ran an initializer.
                        properties:
                          gpuMillis:
                            format: int64
                            type: integer
                          millis:
                            default: 0
                            description: By the clock.
                            format: int64
                            type: integer
                          podMillis:
                            default: 0
                            format: int64
                            type: integer
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      lost:
                        description: The time of steps that no checkpoint kept, by what ended their run.
                        items:
                          properties:
                            millis:
                              default: 0
                              format: int64
                              type: integer
                            reason:
                              default: ""
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      restarting:
                        description: Held while some container waited to be started again.
                        properties:
                          gpuMillis:
                            format: int64
                            type: integer
                          millis:
                            default: 0
                            description: By the clock.
                            format: int64
                            type: integer
                          podMillis:
                            default: 0
                            format: int64
                            type: integer
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      running:
                        properties:
                          gpuMillis:
                            format: int64
                            type: integer
                          millis:
                            default: 0
                            description: By the clock.
                            format: int64
                            type: integer
                          podMillis:
                            default: 0
                            format: int64
                            type: integer
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      scheduling:
                        description: Held while some pod had no node.
                        properties:
                          gpuMillis:
                            format: int64
                            type: integer
                          millis:
                            default: 0
                            description: By the clock.
                            format: int64
                            type: integer
                          podMillis:
                            default: 0
                            format: int64
                            type: integer
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  origin:
                    description: The job's place in its trace, fixed at first sight.
                    properties:
                      attributes:
                        additionalProperties:
                          type: string
                        description: Attributes of every such span.
                        type: object
                      began:
                        description: >-
                          When the operator first saw a job that has a caller. None of its spans starts
                          earlier.
                        format: date-time
                        type: string
                      budget:
                        description: The most spans that the operator sends for this job; absent if it sends none.
                        format: int64
                        minimum: 0
                        type: integer
                      link:
                        description: The unsampled caller that this trace links to.
                        type: string
                      root:
                        description: Whether that span is the operator's own trainjob.submit.
                        type: boolean
                      traceparent:
                        description: The span that the job's spans hang from.
                        type: string
                      tracestate:
                        description: The caller's tracestate.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  podGroup:
                    description: The API version of the job's PodGroup, until that has been deleted for good.
                    type: string
                  reason:
                    description: Why it is blocked, stuck or failed, in a word.
                    type: string
                  reconcileSpans:
                    description: How much of the span budget reconcile passes have used.
                    format: int64
                    minimum: 0
                    type: integer
                  recoveries:
                    description: The early recoveries, and the latest few.
                    items:
                      properties:
                        attempt:
                          default: 0
                          description: The attempt that follows it.
                          format: int64
                          minimum: 0
                          type: integer
                        cause:
                          default: ""
                          description: The same in a sentence.
                          type: string
                        counted:
                          description: It used up one of maxRestarts.
                          type: boolean
                        decision:
                          default: ""
                          description: >-
                            Recreate, RecreateJob, InPlace, GiveUp or Fail; or Launcher or Kubernetes, if
                            it was they who restarted the ranks.
                          type: string
                        index:
                          default: 0
                          format: int64
                          minimum: 0
                          type: integer
                        job:
                          description: For RecreateJob.
                          type: string
                        node:
                          description: The node that the finding blames.
                          type: string
                        stepsLost:
                          description: Present if a next step was seen.
                          format: int64
                          minimum: 0
                          type: integer
                        time:
                          default: "1970-01-01T00:00:00Z"
                          format: date-time
                          type: string
                        trigger:
                          default: ""
                          description: The kind of the finding that led to it, or JobFailed, Requested or StubFailed.
                          type: string
                        until:
                          description: When the next step ended, or else when we stopped waiting for one.
                          format: date-time
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  restartRequest:
                    description: >-
                      The last value of the annotation traintrace.dev/restart that has been dealt
                      with.
                    type: string
                  restarts:
                    description: Restarts counted against maxRestarts.
                    format: int64
                    minimum: 0
                    type: integer
                  setup:
                    description: What the job ran with and where, in the last run period that has ended.
                    properties:
                      env:
                        description: >-
                          The names of its variables, in order, but for those that tracing sets. Never a
                          value.
                        items:
                          type: string
                        type: array
                      image:
                        description: Of the container that trains.
                        type: string
                      nodes:
                        description: The nodes that they ran on, in order.
                        items:
                          type: string
                        type: array
                      period:
                        description: The index of the run period that those nodes are of.
                        format: int64
                        minimum: 0
                        type: integer
                      pods:
                        description: How many pods train.
                        format: int64
                        minimum: 0
                        type: integer
                      resources:
                        additionalProperties:
                          type: string
                        description: That container's, under keys such as limits.memory.
                        type: object
                      runtime:
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  since:
                    description: When it entered that state.
                    format: date-time
                    type: string
                  spells:
                    description: The early suspensions, and the latest.
                    items:
                      properties:
                        from:
                          format: date-time
                          type: string
                        index:
                          format: int64
                          minimum: 0
                          type: integer
                        until:
                          format: date-time
                          type: string
                      required:
                      - index
                      - from
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  stacks:
                    description: The stacks that a user last asked for.
                    properties:
                      missing:
                        description: How many ranks did not answer, or have a stack for which there was no room.
                        format: int64
                        minimum: 0
                        type: integer
                      request:
                        default: ""
                        description: The annotation's value.
                        type: string
                      stacks:
                        items:
                          description: One stack, and the ranks that have it.
                          properties:
                            count:
                              default: 0
                              format: int64
                              minimum: 0
                              type: integer
                            doing:
                              description: What they do, such as "waits in all_reduce 2020" or "is stopped".
                              type: string
                            frames:
                              description: The innermost first.
                              items:
                                properties:
                                  file:
                                    default: ""
                                    type: string
                                  function:
                                    default: ""
                                    type: string
                                  line:
                                    default: 0
                                    format: int64
                                    minimum: 0
                                    type: integer
                                  own:
                                    description: It is in the user's own code, and not in a library.
                                    type: boolean
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            loaderFrames:
                              description: The stack of the DataLoader worker that they wait for.
                              items:
                                properties:
                                  file:
                                    default: ""
                                    type: string
                                  function:
                                    default: ""
                                    type: string
                                  line:
                                    default: 0
                                    format: int64
                                    minimum: 0
                                    type: integer
                                  own:
                                    description: It is in the user's own code, and not in a library.
                                    type: boolean
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            ranks:
                              default: ""
                              description: As in 0-4,6. A long list ends in an ellipsis.
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      time:
                        default: "1970-01-01T00:00:00Z"
                        format: date-time
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  stalls:
                    description: The first sighting of each way in which pods were stuck.
                    items:
                      properties:
                        message:
                          type: string
                        pod:
                          description: Absent if the Job could not create its pods.
                          type: string
                        reason:
                          type: string
                        replicatedJob:
                          type: string
                      required:
                      - replicatedJob
                      - reason
                      - message
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  state:
                    description: "Where the job stands: Pending, Running, Suspended, Blocked, Complete or Failed."
                    type: string
                  stints:
                    description: >-
                      The early run periods, and the latest. One lasts until a suspension, a restart
                      or the end.
                    items:
                      properties:
                        attempt:
                          format: int64
                          minimum: 0
                          type: integer
                        end:
                          description: "What ended it: Suspended, Restarted, or the reason that the job finished."
                          type: string
                        from:
                          format: date-time
                          type: string
                        index:
                          format: int64
                          minimum: 0
                          type: integer
                        until:
                          format: date-time
                          type: string
                      required:
                      - index
                      - attempt
                      - from
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  succeeded:
                    description: Jobs of this attempt that succeeded, so that deleting one does not run it again.
                    items:
                      type: string
                    type: array
                  totals:
                    description: Where the time of past suspensions and run periods went.
                    properties:
                      blockedMillis:
                        description: Time in which the job could not be launched.
                        format: int64
                        type: integer
                      goodMillis:
                        description: The time that went into steps which were kept.
                        format: int64
                        type: integer
                      idleGpuMillis:
                        description: GPU time held by scheduled pods before the last one was up.
                        format: int64
                        type: integer
                      initializingMillis:
                        format: int64
                        type: integer
                      lastPod:
                        description: The last pod to start, in the latest run period.
                        type: string
                      lostMillis:
                        format: int64
                        type: integer
                      pods:
                        format: int64
                        minimum: 0
                        type: integer
                      podsSummarised:
                        description: Pods left out of the trace to keep it within its budget.
                        format: int64
                        minimum: 0
                        type: integer
                      pullingMillis:
                        format: int64
                        type: integer
                      queuedMillis:
                        format: int64
                        type: integer
                      runningMillis:
                        format: int64
                        type: integer
                      schedulingMillis:
                        format: int64
                        type: integer
                      training:
                        description: >-
                          What the running time went into, once the job has finished. Only for one whose
                          ranks were watched.
                        properties:
                          checkpoint:
                            default: 0.0
                            description: Saving and loading.
                            format: double
                            type: number
                          collectives:
                            default: 0.0
                            description: Waiting for a collective.
                            format: double
                            type: number
                          compile:
                            default: 0.0
                            format: double
                            type: number
                          compute:
                            default: 0.0
                            format: double
                            type: number
                          data:
                            default: 0.0
                            description: Waiting for a batch.
                            format: double
                            type: number
                          other:
                            default: 0.0
                            description: Evaluation, and whatever else is no part of a step.
                            format: double
                            type: number
                          stalled:
                            default: 0.0
                            description: >-
                              Gaps with no step, batch or collective for 10 s, or for ten slow steps if that
                              is longer.
                            format: double
                            type: number
                          startup:
                            default: 0.0
                            description: Until the first step begins, less any compiling or loading of a checkpoint.
                            format: double
                            type: number
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  training:
                    description: What the ranks have reported of their training.
                    properties:
                      advanced:
                        description: When a run that had resumed from a checkpoint last saved one.
                        format: date-time
                        type: string
                      checkpoints:
                        description: >-
                          Checkpoints over the whole job, thinned out likewise. The latest is always
                          among them.
                        items:
                          properties:
                            step:
                              default: 0
                              format: int64
                              minimum: 0
                              type: integer
                            time:
                              default: "1970-01-01T00:00:00Z"
                              format: date-time
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      earlier:
                        description: The time of all earlier runs, kept or not.
                        properties:
                          checkpoint:
                            default: 0.0
                            description: Saving and loading.
                            format: double
                            type: number
                          collectives:
                            default: 0.0
                            description: Waiting for a collective.
                            format: double
                            type: number
                          compile:
                            default: 0.0
                            format: double
                            type: number
                          compute:
                            default: 0.0
                            format: double
                            type: number
                          data:
                            default: 0.0
                            description: Waiting for a batch.
                            format: double
                            type: number
                          other:
                            default: 0.0
                            description: Evaluation, and whatever else is no part of a step.
                            format: double
                            type: number
                          stalled:
                            default: 0.0
                            description: >-
                              Gaps with no step, batch or collective for 10 s, or for ten slow steps if that
                              is longer.
                            format: double
                            type: number
                          startup:
                            default: 0.0
                            description: Until the first step begins, less any compiling or loading of a checkpoint.
                            format: double
                            type: number
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      heard:
                        description: Heartbeats have arrived, and not only last words.
                        type: boolean
                      interrupted:
                        description: Some run was cut short.
                        type: boolean
                      kept:
                        description: The time of earlier runs whose work has been kept.
                        properties:
                          checkpoint:
                            default: 0.0
                            description: Saving and loading.
                            format: double
                            type: number
                          collectives:
                            default: 0.0
                            description: Waiting for a collective.
                            format: double
                            type: number
                          compile:
                            default: 0.0
                            format: double
                            type: number
                          compute:
                            default: 0.0
                            format: double
                            type: number
                          data:
                            default: 0.0
                            description: Waiting for a batch.
                            format: double
                            type: number
                          other:
                            default: 0.0
                            description: Evaluation, and whatever else is no part of a step.
                            format: double
                            type: number
                          stalled:
                            default: 0.0
                            description: >-
                              Gaps with no step, batch or collective for 10 s, or for ten slow steps if that
                              is longer.
                            format: double
                            type: number
                          startup:
                            default: 0.0
                            description: Until the first step begins, less any compiling or loading of a checkpoint.
                            format: double
                            type: number
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      pauses:
                        description: Places at which the job has stood still, and then gone on.
                        items:
                          properties:
                            location:
                              default: ""
                              type: string
                            seconds:
                              default: 0
                              description: The longest.
                              format: int64
                              minimum: 0
                              type: integer
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      previous:
                        description: The one before, until this one takes a step and shows whether it has resumed.
                        properties:
                          checkpoint:
                            properties:
                              step:
                                default: 0
                                format: int64
                                minimum: 0
                                type: integer
                              time:
                                default: "1970-01-01T00:00:00Z"
                                format: date-time
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          firstStep:
                            format: date-time
                            type: string
                          from:
                            default: "1970-01-01T00:00:00Z"
                            format: date-time
                            type: string
                          fromStep:
                            description: The step that it resumed at, where a framework counts on from there.
                            format: int64
                            minimum: 0
                            type: integer
                          id:
                            default: 0
                            format: int64
                            minimum: 0
                            type: integer
                          isRestart:
                            description: It takes the place of a run that was cut short, so its start-up is time lost.
                            type: boolean
                          launchSeconds:
                            description: How long its container had run before rank 0 did.
                            format: double
                            type: number
                          resumed:
                            description: It began by loading one.
                            type: boolean
                          seconds:
                            description: The whole job's, and not rank 0's.
                            properties:
                              checkpoint:
                                default: 0.0
                                description: Saving and loading.
                                format: double
                                type: number
                              collectives:
                                default: 0.0
                                description: Waiting for a collective.
                                format: double
                                type: number
                              compile:
                                default: 0.0
                                format: double
                                type: number
                              compute:
                                default: 0.0
                                format: double
                                type: number
                              data:
                                default: 0.0
                                description: Waiting for a batch.
                                format: double
                                type: number
                              other:
                                default: 0.0
                                description: Evaluation, and whatever else is no part of a step.
                                format: double
                                type: number
                              stalled:
                                default: 0.0
                                description: >-
                                  Gaps with no step, batch or collective for 10 s, or for ten slow steps if that
                                  is longer.
                                format: double
                                type: number
                              startup:
                                default: 0.0
                                description: Until the first step begins, less any compiling or loading of a checkpoint.
                                format: double
                                type: number
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          step:
                            format: int64
                            minimum: 0
                            type: integer
                          stepsLost:
                            description: The steps of the run before it that it has had to take again.
                            format: int64
                            minimum: 0
                            type: integer
                          stopped:
                            description: "We cut it short: by a restart, or a suspension."
                            type: boolean
                          until:
                            default: "1970-01-01T00:00:00Z"
                            description: When it was last heard of.
                            format: date-time
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      progress:
                        properties:
                          loss:
                            format: double
                            type: number
                          step:
                            default: 0
                            format: int64
                            minimum: 0
                            type: integer
                          stepSeconds:
                            format: double
                            type: number
                          time:
                            default: "1970-01-01T00:00:00Z"
                            format: date-time
                            type: string
                          totalSteps:
                            format: int64
                            minimum: 0
                            type: integer
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      ranks:
                        description: |-
                          A character for each of the first 4,096 ranks: the tenths of a step in which it works and does not wait for others,
                          from 0 to 9; x if it is stopped; or - if that is not known.
                        type: string
                      run:
                        description: The latest life of the ranks' processes.
                        properties:
                          checkpoint:
                            properties:
                              step:
                                default: 0
                                format: int64
                                minimum: 0
                                type: integer
                              time:
                                default: "1970-01-01T00:00:00Z"
                                format: date-time
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          firstStep:
                            format: date-time
                            type: string
                          from:
                            default: "1970-01-01T00:00:00Z"
                            format: date-time
                            type: string
                          fromStep:
                            description: The step that it resumed at, where a framework counts on from there.
                            format: int64
                            minimum: 0
                            type: integer
                          id:
                            default: 0
                            format: int64
                            minimum: 0
                            type: integer
                          isRestart:
                            description: It takes the place of a run that was cut short, so its start-up is time lost.
                            type: boolean
                          launchSeconds:
                            description: How long its container had run before rank 0 did.
                            format: double
                            type: number
                          resumed:
                            description: It began by loading one.
                            type: boolean
                          seconds:
                            description: The whole job's, and not rank 0's.
                            properties:
                              checkpoint:
                                default: 0.0
                                description: Saving and loading.
                                format: double
                                type: number
                              collectives:
                                default: 0.0
                                description: Waiting for a collective.
                                format: double
                                type: number
                              compile:
                                default: 0.0
                                format: double
                                type: number
                              compute:
                                default: 0.0
                                format: double
                                type: number
                              data:
                                default: 0.0
                                description: Waiting for a batch.
                                format: double
                                type: number
                              other:
                                default: 0.0
                                description: Evaluation, and whatever else is no part of a step.
                                format: double
                                type: number
                              stalled:
                                default: 0.0
                                description: >-
                                  Gaps with no step, batch or collective for 10 s, or for ten slow steps if that
                                  is longer.
                                format: double
                                type: number
                              startup:
                                default: 0.0
                                description: Until the first step begins, less any compiling or loading of a checkpoint.
                                format: double
                                type: number
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          step:
                            format: int64
                            minimum: 0
                            type: integer
                          stepsLost:
                            description: The steps of the run before it that it has had to take again.
                            format: int64
                            minimum: 0
                            type: integer
                          stopped:
                            description: "We cut it short: by a restart, or a suspension."
                            type: boolean
                          until:
                            default: "1970-01-01T00:00:00Z"
                            description: When it was last heard of.
                            format: date-time
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      series:
                        description: Progress over the whole job, thinned out as it grows.
                        items:
                          properties:
                            loss:
                              format: double
                              type: number
                            step:
                              default: 0
                              format: int64
                              minimum: 0
                              type: integer
                            stepSeconds:
                              format: double
                              type: number
                            time:
                              default: "1970-01-01T00:00:00Z"
                              format: date-time
                              type: string
                            totalSteps:
                              format: int64
                              minimum: 0
                              type: integer
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      worldSize:
                        description: How many ranks there are, if that is more.
                        format: int64
                        minimum: 0
                        type: integer
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  unblocked:
                    description: When the job stopped being blocked, if that kept this run period from beginning.
                    format: date-time
                    type: string
                  version:
                    description: The newest format in which anything here was written.
                    format: int64
                    minimum: 0
                    type: integer
                  waits:
                    description: Why Kueue held the job during those that have ended.
                    items:
                      properties:
                        eviction:
                          description: Why Kueue had evicted the job, if it had.
                          type: string
                        message:
                          default: ""
                          description: The same in Kueue's own words.
                          type: string
                        preemptedBy:
                          description: The job that took its quota.
                          type: string
                        queue:
                          default: ""
                          description: The LocalQueue.
                          type: string
                        reason:
                          default: ""
                          description: Kueue's last reason for not admitting the job, in a word.
                          type: string
                        spell:
                          default: 0
                          description: The index of the suspension.
                          format: int64
                          minimum: 0
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  warnings:
                    description: Problems with the job's tracing input. Training goes on regardless.
                    items:
                      properties:
                        message:
                          type: string
                        reason:
                          type: string
                      required:
                      - reason
                      - message
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  watchdog:
                    description: The settings for hangs and recovery that are in force.
                    properties:
                      byCause:
                        type: boolean
                      lostNodeTimeoutSeconds:
                        format: int64
                        minimum: 0
                        type: integer
                      noProgressTimeoutSeconds:
                        format: int64
                        minimum: 0
                        type: integer
                      startupAllowanceSeconds:
                        format: int64
                        minimum: 0
                        type: integer
                      stuckAfterSeconds:
                        format: int64
                        minimum: 0
                        type: integer
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  watching:
                    description: Whether the trainer's ranks are watched, or why not.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: >-
            runtimePatches can change only while the job is suspended and its pods have
            stopped
          rule: >-
            has(self.spec.runtimePatches) == has(oldSelf.spec.runtimePatches) &&
            (!has(self.spec.runtimePatches) || !has(oldSelf.spec.runtimePatches) ||
            self.spec.runtimePatches == oldSelf.spec.runtimePatches) || (self.spec.suspend ||
            oldSelf.spec.suspend) && (!has(oldSelf.status) || !has(oldSelf.status.jobsStatus) ||
            oldSelf.status.jobsStatus.all(job, job.active == 0))
        - message: spec.trainer cannot be changed; create a new TrainJob
          rule: >-
            (!has(self.spec.trainer) || !has(oldSelf.spec.trainer) || self.spec.trainer ==
            oldSelf.spec.trainer) || (oldSelf.spec.suspend &&
            (has(oldSelf.spec.runtimePatches) && oldSelf.spec.runtimePatches.exists(patch, patch.manager ==
            'kueue.x-k8s.io/manager'))) && !(has(oldSelf.spec.runtimePatches) &&
            oldSelf.spec.runtimePatches.exists(patch, patch.manager == 'kueue.x-k8s.io/manager' &&
            patch.?trainingRuntimeSpec.?template.?spec.?replicatedJobs.hasValue())) &&
            (has(self.spec.runtimePatches) && self.spec.runtimePatches.exists(patch, patch.manager ==
            'kueue.x-k8s.io/manager' && patch.?trainingRuntimeSpec.?template.?spec.?replicatedJobs.hasValue()))
        - message: spec.initializer cannot be changed; create a new TrainJob
          rule: >-
            (!has(self.spec.initializer) || !has(oldSelf.spec.initializer) ||
            self.spec.initializer == oldSelf.spec.initializer) || (oldSelf.spec.suspend &&
            (has(oldSelf.spec.runtimePatches) && oldSelf.spec.runtimePatches.exists(patch, patch.manager ==
            'kueue.x-k8s.io/manager'))) && !(has(oldSelf.spec.runtimePatches) &&
            oldSelf.spec.runtimePatches.exists(patch, patch.manager == 'kueue.x-k8s.io/manager' &&
            patch.?trainingRuntimeSpec.?template.?spec.?replicatedJobs.hasValue())) &&
            (has(self.spec.runtimePatches) && self.spec.runtimePatches.exists(patch, patch.manager ==
            'kueue.x-k8s.io/manager' &&
            patch.?trainingRuntimeSpec.?template.?spec.?replicatedJobs.hasValue()))
        - message: >-
            this update drops fields that traintrace has not read yet; try again once the
            job has a status
          rule: "!(oldSelf.spec.suspend && (has(oldSelf.spec.runtimePatches) && oldSelf.spec.runtimePatches.exists(patch, patch.manager == 'kueue.x-k8s.io/manager'))) || !(self.spec.managedBy == 'trainer.kubeflow.org/trainjob-controller' && !(oldSelf.?status.?traintrace.hasValue() && (has(oldSelf.status.jobsStatus) || oldSelf.status.traintrace.?reason.orValue('InvalidSpec') == 'InvalidSpec'))) || !(has(oldSelf.spec.labels) || has(oldSelf.spec.annotations) || has(oldSelf.spec.podSpecOverrides) || has(oldSelf.spec.podTemplateOverrides) || oldSelf.spec.?trainer.?command.hasValue() && size(oldSelf.spec.trainer.command) == 0 || oldSelf.spec.?trainer.?args.hasValue() && size(oldSelf.spec.trainer.args) == 0 || (has(oldSelf.spec.runtimePatches) && oldSelf.spec.runtimePatches.exists(patch, patch.?trainingRuntimeSpec.?template.?spec.?replicatedJobs.hasValue() && patch.trainingRuntimeSpec.template.spec.replicatedJobs.exists(job, job.?template.?spec.?template.?spec.?terminationGracePeriodSeconds.hasValue())))) || (has(self.spec.labels) || has(self.spec.annotations) || has(self.spec.podSpecOverrides) || has(self.spec.podTemplateOverrides) || self.spec.?trainer.?command.hasValue() && size(self.spec.trainer.command) == 0 || self.spec.?trainer.?args.hasValue() && size(self.spec.trainer.args) == 0 || (has(self.spec.runtimePatches) && self.spec.runtimePatches.exists(patch, patch.?trainingRuntimeSpec.?template.?spec.?replicatedJobs.hasValue() && patch.trainingRuntimeSpec.template.spec.replicatedJobs.exists(job, job.?template.?spec.?template.?spec.?terminationGracePeriodSeconds.hasValue()))))"
        - message: >-
            labels, annotations, podSpecOverrides, podTemplateOverrides cannot change while
            a job waits for Kueue; use runtimePatches
          rule: "!(oldSelf.spec.suspend && (has(oldSelf.spec.runtimePatches) && oldSelf.spec.runtimePatches.exists(patch, patch.manager == 'kueue.x-k8s.io/manager'))) || (!has(self.spec.labels) || !has(oldSelf.spec.labels) || self.spec.labels == oldSelf.spec.labels) && (!has(self.spec.annotations) || !has(oldSelf.spec.annotations) || self.spec.annotations == oldSelf.spec.annotations) && (!has(self.spec.podSpecOverrides) || !has(oldSelf.spec.podSpecOverrides) || self.spec.podSpecOverrides == oldSelf.spec.podSpecOverrides) && (!has(self.spec.podTemplateOverrides) || !has(oldSelf.spec.podTemplateOverrides) || self.spec.podTemplateOverrides == oldSelf.spec.podTemplateOverrides) && (has(self.spec.labels) == has(oldSelf.spec.labels) && has(self.spec.annotations) == has(oldSelf.spec.annotations) && has(self.spec.podSpecOverrides) == has(oldSelf.spec.podSpecOverrides) && has(self.spec.podTemplateOverrides) == has(oldSelf.spec.podTemplateOverrides) || !(has(oldSelf.spec.runtimePatches) && oldSelf.spec.runtimePatches.exists(patch, patch.manager == 'kueue.x-k8s.io/manager' && patch.?trainingRuntimeSpec.?template.?spec.?replicatedJobs.hasValue())) && (has(self.spec.runtimePatches) && self.spec.runtimePatches.exists(patch, patch.manager == 'kueue.x-k8s.io/manager' && patch.?trainingRuntimeSpec.?template.?spec.?replicatedJobs.hasValue())) || oldSelf.?status.?traintrace.?stints.hasValue())"
    served: true
    storage: true
    subresources:
      status: {}
