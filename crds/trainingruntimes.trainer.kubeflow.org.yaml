apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: trainingruntimes.trainer.kubeflow.org
spec:
  group: trainer.kubeflow.org
  names:
    kind: TrainingRuntime
    listKind: TrainingRuntimeList
    plural: trainingruntimes
    singular: trainingruntime
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.trainer\.kubeflow\.org/framework
      name: Framework
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A reusable template for TrainJobs.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The templates and policies that TrainJobs build on.
            minProperties: 1
            properties:
              mlPolicy:
                description: The framework to wire the pods up for.
                properties:
                  flux:
                    description: "Not implemented: a TrainJob on such a runtime is refused."
                    properties:
                      numProcPerNode:
                        default: 1
                        description: Processes in each pod.
                        format: int32
                        minimum: 1
                        type: integer
                    type: object
                  jax:
                    description: Sets the JAX_* coordination variables.
                    type: object
                  mpi:
                    description: Gives the launcher a hostfile, and every pod SSH keys.
                    properties:
                      mpiImplementation:
                        default: OpenMPI
                        description: Only OpenMPI is supported.
                        enum:
                        - OpenMPI
                        - ""
                        type: string
                      numProcPerNode:
                        default: 1
                        description: Slots in each pod. If left at 1, a pod with several GPUs gets one per GPU.
                        format: int32
                        minimum: 1
                        type: integer
                      runLauncherAsNode:
                        default: false
                        description: Whether the launcher also runs ranks.
                        type: boolean
                      sshAuthMountPath:
                        default: /root/.ssh
                        description: Where the SSH keys are mounted.
                        maxLength: 4096
                        type: string
                    type: object
                  numNodes:
                    description: How many pods train unless the TrainJob says; 1 if absent.
                    format: int32
                    type: integer
                  torch:
                    description: Sets torchrun's PET_* variables.
                    properties:
                      elasticPolicy:
                        description: "From API 2.1 and earlier. Not implemented: a TrainJob on such a runtime is refused."
                        x-kubernetes-preserve-unknown-fields: true
                      envInjection:
                        description: Other containers that need the PET_* variables.
                        properties:
                          targets:
                            description: The containers, by replicated job.
                            items:
                              properties:
                                containerNames:
                                  description: Containers or init containers of that job.
                                  items:
                                    maxLength: 63
                                    type: string
                                  maxItems: 8
                                  minItems: 1
                                  type: array
                                  x-kubernetes-list-type: set
                                  x-kubernetes-validations:
                                  - message: the node container always gets the variables; leave it out
                                    rule: "!('node' in self)"
                                jobName:
                                  description: A replicated job's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - jobName
                              - containerNames
                              type: object
                            maxItems: 16
                            type: array
                            x-kubernetes-list-map-keys:
                            - jobName
                            x-kubernetes-list-type: map
                        type: object
                      numProcPerNode:
                        description: "From API 2.1 and earlier: an integer, auto, cpu or gpu. The TrainJob's value wins."
                        x-kubernetes-int-or-string: true
                    type: object
                  xgboost:
                    description: Sets the DMLC_* tracker variables.
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set at most one of torch, mpi, jax, xgboost and flux
                  rule: "[has(self.torch), has(self.mpi), has(self.jax), has(self.xgboost), has(self.flux)].filter(set, set).size() <= 1"
              podGroupPolicy:
                description: Asks a gang scheduler to start all pods together.
                properties:
                  coscheduling:
                    description: Creates a PodGroup for the coscheduling plugin.
                    properties:
                      scheduleTimeoutSeconds:
                        default: 60
                        description: How long the gang may wait to be placed.
                        format: int32
                        type: integer
                    type: object
                  volcano:
                    description: Creates a PodGroup for Volcano.
                    properties:
                      networkTopology:
                        description: Keeps the gang within one part of the network.
                        properties:
                          highestTierAllowed:
                            default: 1
                            description: The highest network tier that the gang may span.
                            format: int32
                            type: integer
                          mode:
                            default: hard
                            description: Whether the limit is a requirement or a preference.
                            enum:
                            - hard
                            - soft
                            type: string
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set only one of coscheduling and volcano
                  rule: "!(has(self.coscheduling) && has(self.volcano))"
              template:
                description: The Jobs to run, in the shape of a JobSet.
                minProperties: 1
                properties:
                  metadata:
                    description: Labels and annotations for every child Job.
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
                    description: The Jobs and their lifecycle.
                    properties:
                      coordinator:
                        description: The pod whose address is given to the others in a label.
                        properties:
                          jobIndex:
                            description: Its Job's index; 0 if absent.
                            format: int32
                            type: integer
                          podIndex:
                            description: Its completion index; 0 if absent.
                            format: int32
                            type: integer
                          replicatedJob:
                            description: The replicated job that it belongs to.
                            maxLength: 63
                            type: string
                        required:
                        - replicatedJob
                        type: object
                      failurePolicy:
                        description: What a failed Job leads to; the TrainJob fails if absent.
                        properties:
                          maxRestarts:
                            description: How many counted restarts are allowed; none if absent.
                            format: int32
                            minimum: 0
                            type: integer
                          restartStrategy:
                            default: Recreate
                            description: >-
                              Both kinds of recreation wait for the old pods to go. InPlaceRestart keeps the
                              healthy ones.
                            enum:
                            - Recreate
                            - BlockingRecreate
                            - InPlaceRestart
                            type: string
                          rules:
                            description: >-
                              The first rule that matches a failed Job decides. With no match, all Jobs
                              restart.
                            items:
                              properties:
                                action:
                                  description: What to do.
                                  enum:
                                  - FailJobSet
                                  - RestartJobSet
                                  - RestartJobSetAndIgnoreMaxRestarts
                                  - RestartJob
                                  - RestartJobAndIgnoreMaxRestarts
                                  type: string
                                name:
                                  description: The rule's name, which may be empty.
                                  maxLength: 128
                                  pattern: ^([A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?)?$
                                  type: string
                                onJobFailureMessagePatterns:
                                  description: Regular expressions for that condition's message; any if empty.
                                  items:
                                    type: string
                                  type: array
                                onJobFailureReasons:
                                  description: Reasons of the Job's Failed condition to match; any if empty.
                                  items:
                                    enum:
                                    - BackoffLimitExceeded
                                    - DeadlineExceeded
                                    - FailedIndexes
                                    - MaxFailedIndexesExceeded
                                    - PodFailurePolicy
                                    type: string
                                  type: array
                                targetReplicatedJobs:
                                  description: The replicated jobs to match; any if empty.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - name
                              - action
                              type: object
                            maxItems: 100
                            type: array
                            x-kubernetes-validations:
                            - message: rule names must be unique
                              rule: >-
                                self.all(rule, rule.name == '' || self.exists_one(other, other.name ==
                                rule.name))
                        type: object
                        x-kubernetes-validations:
                        - message: cannot be changed
                          rule: self == oldSelf
                      managedBy:
                        description: "Handing over to another controller is not implemented: such a TrainJob is refused."
                        type: string
                      network:
                        description: How pods find each other.
                        properties:
                          enableDNSHostnames:
                            description: Whether pods get DNS names through a headless Service; true if absent.
                            type: boolean
                          publishNotReadyAddresses:
                            description: Whether pods resolve before they are ready; true if absent.
                            type: boolean
                          subdomain:
                            description: The Service's name; the TrainJob's if absent.
                            maxLength: 63
                            pattern: ^([a-z]([-a-z0-9]*[a-z0-9])?)?$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: cannot be changed
                          rule: self == oldSelf
                      replicatedJobs:
                        description: The groups of identical Jobs.
                        items:
                          properties:
                            dependsOn:
                              description: Earlier replicated jobs to wait for.
                              items:
                                properties:
                                  name:
                                    description: The replicated job to wait for.
                                    maxLength: 63
                                    type: string
                                  status:
                                    description: The state that all of its Jobs must reach.
                                    enum:
                                    - Ready
                                    - Complete
                                    type: string
                                required:
                                - name
                                - status
                                type: object
                              maxItems: 5
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                              x-kubernetes-validations:
                              - message: cannot be changed
                                rule: self == oldSelf
                            groupName:
                              default: default
                              description: Replicated jobs of one group share a run of indexes.
                              maxLength: 63
                              pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            name:
                              description: Part of each Job's name.
                              maxLength: 63
                              minLength: 1
                              type: string
                            replicas:
                              default: 1
                              description: How many Jobs to create.
                              format: int32
                              minimum: 0
                              type: integer
                            template:
                              description: The Job to create.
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
                                    activeDeadlineSeconds:
                                      format: int64
                                      type: integer
                                    backoffLimit:
                                      format: int32
                                      type: integer
                                    backoffLimitPerIndex:
                                      format: int32
                                      type: integer
                                    completionMode:
                                      type: string
                                    completions:
                                      format: int32
                                      type: integer
                                    managedBy:
                                      type: string
                                    manualSelector:
                                      type: boolean
                                    maxFailedIndexes:
                                      format: int32
                                      type: integer
                                    parallelism:
                                      format: int32
                                      type: integer
                                    podFailurePolicy:
                                      properties:
                                        rules:
                                          items:
                                            properties:
                                              action:
                                                type: string
                                              onExitCodes:
                                                properties:
                                                  containerName:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      format: int32
                                                      type: integer
                                                    type: array
                                                required:
                                                - operator
                                                - values
                                                type: object
                                              onPodConditions:
                                                items:
                                                  properties:
                                                    status:
                                                      type: string
                                                    type:
                                                      type: string
                                                  required:
                                                  - type
                                                  type: object
                                                type: array
                                            required:
                                            - action
                                            type: object
                                          type: array
                                      required:
                                      - rules
                                      type: object
                                    podReplacementPolicy:
                                      type: string
                                    scheduling:
                                      properties:
                                        disruptionMode:
                                          properties:
                                            all:
                                              type: object
                                            single:
                                              type: object
                                          type: object
                                        resourceClaims:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              resourceClaimName:
                                                type: string
                                              resourceClaimTemplateName:
                                                type: string
                                            required:
                                            - name
                                            type: object
                                          type: array
                                        schedulingConstraints:
                                          properties:
                                            topology:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                required:
                                                - key
                                                type: object
                                              type: array
                                          type: object
                                        schedulingPolicy:
                                          properties:
                                            basic:
                                              type: object
                                            gang:
                                              properties:
                                                minCount:
                                                  format: int32
                                                  type: integer
                                              type: object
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
                                    successPolicy:
                                      properties:
                                        rules:
                                          items:
                                            properties:
                                              succeededCount:
                                                format: int32
                                                type: integer
                                              succeededIndexes:
                                                type: string
                                            type: object
                                          type: array
                                      required:
                                      - rules
                                      type: object
                                    suspend:
                                      type: boolean
                                    template:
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
                                            activeDeadlineSeconds:
                                              format: int64
                                              type: integer
                                            affinity:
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
                                            automountServiceAccountToken:
                                              type: boolean
                                            containers:
                                              items:
                                                properties:
                                                  args:
                                                    items:
                                                      type: string
                                                    type: array
                                                  command:
                                                    items:
                                                      type: string
                                                    type: array
                                                  env:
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
                                                    type: array
                                                  envFrom:
                                                    items:
                                                      properties:
                                                        configMapRef:
                                                          properties:
                                                            name:
                                                              type: string
                                                            optional:
                                                              type: boolean
                                                          required:
                                                          - name
                                                          type: object
                                                        prefix:
                                                          type: string
                                                        secretRef:
                                                          properties:
                                                            name:
                                                              type: string
                                                            optional:
                                                              type: boolean
                                                          required:
                                                          - name
                                                          type: object
                                                      type: object
                                                    type: array
                                                  image:
                                                    type: string
                                                  imagePullPolicy:
                                                    type: string
                                                  lifecycle:
                                                    properties:
                                                      postStart:
                                                        properties:
                                                          exec:
                                                            properties:
                                                              command:
                                                                items:
                                                                  type: string
                                                                type: array
                                                            type: object
                                                          httpGet:
                                                            properties:
                                                              host:
                                                                type: string
                                                              httpHeaders:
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
                                                              path:
                                                                type: string
                                                              port:
                                                                x-kubernetes-int-or-string: true
                                                              protocol:
                                                                type: string
                                                              scheme:
                                                                type: string
                                                            required:
                                                            - port
                                                            type: object
                                                          sleep:
                                                            properties:
                                                              seconds:
                                                                format: int64
                                                                type: integer
                                                            required:
                                                            - seconds
                                                            type: object
                                                          tcpSocket:
                                                            properties:
                                                              host:
                                                                type: string
                                                              port:
                                                                x-kubernetes-int-or-string: true
                                                            required:
                                                            - port
                                                            type: object
                                                        type: object
                                                      preStop:
                                                        properties:
                                                          exec:
                                                            properties:
                                                              command:
                                                                items:
                                                                  type: string
                                                                type: array
                                                            type: object
                                                          httpGet:
                                                            properties:
                                                              host:
                                                                type: string
                                                              httpHeaders:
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
                                                              path:
                                                                type: string
                                                              port:
                                                                x-kubernetes-int-or-string: true
                                                              protocol:
                                                                type: string
                                                              scheme:
                                                                type: string
                                                            required:
                                                            - port
                                                            type: object
                                                          sleep:
                                                            properties:
                                                              seconds:
                                                                format: int64
                                                                type: integer
                                                            required:
                                                            - seconds
                                                            type: object
                                                          tcpSocket:
                                                            properties:
                                                              host:
                                                                type: string
                                                              port:
                                                                x-kubernetes-int-or-string: true
                                                            required:
                                                            - port
                                                            type: object
                                                        type: object
                                                      stopSignal:
                                                        type: string
                                                    type: object
                                                  livenessProbe:
                                                    properties:
                                                      exec:
                                                        properties:
                                                          command:
                                                            items:
                                                              type: string
                                                            type: array
                                                        type: object
                                                      failureThreshold:
                                                        format: int32
                                                        type: integer
                                                      grpc:
                                                        properties:
                                                          mode:
                                                            type: string
                                                          port:
                                                            format: int32
                                                            type: integer
                                                          service:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      httpGet:
                                                        properties:
                                                          host:
                                                            type: string
                                                          httpHeaders:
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
                                                          path:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                          protocol:
                                                            type: string
                                                          scheme:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      initialDelaySeconds:
                                                        format: int32
                                                        type: integer
                                                      periodSeconds:
                                                        format: int32
                                                        type: integer
                                                      successThreshold:
                                                        format: int32
                                                        type: integer
                                                      tcpSocket:
                                                        properties:
                                                          host:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                        required:
                                                        - port
                                                        type: object
                                                      terminationGracePeriodSeconds:
                                                        format: int64
                                                        type: integer
                                                      timeoutSeconds:
                                                        format: int32
                                                        type: integer
                                                    type: object
                                                  name:
                                                    type: string
                                                  ports:
                                                    items:
                                                      properties:
                                                        containerPort:
                                                          format: int32
                                                          type: integer
                                                        hostIP:
                                                          type: string
                                                        hostPort:
                                                          format: int32
                                                          type: integer
                                                        name:
                                                          type: string
                                                        protocol:
                                                          type: string
                                                      required:
                                                      - containerPort
                                                      type: object
                                                    type: array
                                                  readinessProbe:
                                                    properties:
                                                      exec:
                                                        properties:
                                                          command:
                                                            items:
                                                              type: string
                                                            type: array
                                                        type: object
                                                      failureThreshold:
                                                        format: int32
                                                        type: integer
                                                      grpc:
                                                        properties:
                                                          mode:
                                                            type: string
                                                          port:
                                                            format: int32
                                                            type: integer
                                                          service:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      httpGet:
                                                        properties:
                                                          host:
                                                            type: string
                                                          httpHeaders:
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
                                                          path:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                          protocol:
                                                            type: string
                                                          scheme:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      initialDelaySeconds:
                                                        format: int32
                                                        type: integer
                                                      periodSeconds:
                                                        format: int32
                                                        type: integer
                                                      successThreshold:
                                                        format: int32
                                                        type: integer
                                                      tcpSocket:
                                                        properties:
                                                          host:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                        required:
                                                        - port
                                                        type: object
                                                      terminationGracePeriodSeconds:
                                                        format: int64
                                                        type: integer
                                                      timeoutSeconds:
                                                        format: int32
                                                        type: integer
                                                    type: object
                                                  resizePolicy:
                                                    items:
                                                      properties:
                                                        resourceName:
                                                          type: string
                                                        restartPolicy:
                                                          type: string
                                                      required:
                                                      - resourceName
                                                      - restartPolicy
                                                      type: object
                                                    type: array
                                                  resources:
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
                                                  restartPolicy:
                                                    type: string
                                                  restartPolicyRules:
                                                    items:
                                                      properties:
                                                        action:
                                                          type: string
                                                        exitCodes:
                                                          properties:
                                                            operator:
                                                              type: string
                                                            values:
                                                              items:
                                                                format: int32
                                                                type: integer
                                                              type: array
                                                          required:
                                                          - operator
                                                          type: object
                                                      required:
                                                      - action
                                                      type: object
                                                    type: array
                                                  securityContext:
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
                                                  startupProbe:
                                                    properties:
                                                      exec:
                                                        properties:
                                                          command:
                                                            items:
                                                              type: string
                                                            type: array
                                                        type: object
                                                      failureThreshold:
                                                        format: int32
                                                        type: integer
                                                      grpc:
                                                        properties:
                                                          mode:
                                                            type: string
                                                          port:
                                                            format: int32
                                                            type: integer
                                                          service:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      httpGet:
                                                        properties:
                                                          host:
                                                            type: string
                                                          httpHeaders:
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
                                                          path:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                          protocol:
                                                            type: string
                                                          scheme:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      initialDelaySeconds:
                                                        format: int32
                                                        type: integer
                                                      periodSeconds:
                                                        format: int32
                                                        type: integer
                                                      successThreshold:
                                                        format: int32
                                                        type: integer
                                                      tcpSocket:
                                                        properties:
                                                          host:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                        required:
                                                        - port
                                                        type: object
                                                      terminationGracePeriodSeconds:
                                                        format: int64
                                                        type: integer
                                                      timeoutSeconds:
                                                        format: int32
                                                        type: integer
                                                    type: object
                                                  stdin:
                                                    type: boolean
                                                  stdinOnce:
                                                    type: boolean
                                                  terminationMessagePath:
                                                    type: string
                                                  terminationMessagePolicy:
                                                    type: string
                                                  tty:
                                                    type: boolean
                                                  volumeDevices:
                                                    items:
                                                      properties:
                                                        devicePath:
                                                          type: string
                                                        name:
                                                          type: string
                                                      required:
                                                      - devicePath
                                                      - name
                                                      type: object
                                                    type: array
                                                  volumeMounts:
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
                                                    type: array
                                                  workingDir:
                                                    type: string
                                                required:
                                                - name
                                                type: object
                                              type: array
                                            dnsConfig:
                                              properties:
                                                nameservers:
                                                  items:
                                                    type: string
                                                  type: array
                                                options:
                                                  items:
                                                    properties:
                                                      name:
                                                        type: string
                                                      value:
                                                        type: string
                                                    type: object
                                                  type: array
                                                searches:
                                                  items:
                                                    type: string
                                                  type: array
                                              type: object
                                            dnsPolicy:
                                              type: string
                                            enableServiceLinks:
                                              type: boolean
                                            ephemeralContainers:
                                              items:
                                                properties:
                                                  args:
                                                    items:
                                                      type: string
                                                    type: array
                                                  command:
                                                    items:
                                                      type: string
                                                    type: array
                                                  env:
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
                                                    type: array
                                                  envFrom:
                                                    items:
                                                      properties:
                                                        configMapRef:
                                                          properties:
                                                            name:
                                                              type: string
                                                            optional:
                                                              type: boolean
                                                          required:
                                                          - name
                                                          type: object
                                                        prefix:
                                                          type: string
                                                        secretRef:
                                                          properties:
                                                            name:
                                                              type: string
                                                            optional:
                                                              type: boolean
                                                          required:
                                                          - name
                                                          type: object
                                                      type: object
                                                    type: array
                                                  image:
                                                    type: string
                                                  imagePullPolicy:
                                                    type: string
                                                  lifecycle:
                                                    properties:
                                                      postStart:
                                                        properties:
                                                          exec:
                                                            properties:
                                                              command:
                                                                items:
                                                                  type: string
                                                                type: array
                                                            type: object
                                                          httpGet:
                                                            properties:
                                                              host:
                                                                type: string
                                                              httpHeaders:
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
                                                              path:
                                                                type: string
                                                              port:
                                                                x-kubernetes-int-or-string: true
                                                              protocol:
                                                                type: string
                                                              scheme:
                                                                type: string
                                                            required:
                                                            - port
                                                            type: object
                                                          sleep:
                                                            properties:
                                                              seconds:
                                                                format: int64
                                                                type: integer
                                                            required:
                                                            - seconds
                                                            type: object
                                                          tcpSocket:
                                                            properties:
                                                              host:
                                                                type: string
                                                              port:
                                                                x-kubernetes-int-or-string: true
                                                            required:
                                                            - port
                                                            type: object
                                                        type: object
                                                      preStop:
                                                        properties:
                                                          exec:
                                                            properties:
                                                              command:
                                                                items:
                                                                  type: string
                                                                type: array
                                                            type: object
                                                          httpGet:
                                                            properties:
                                                              host:
                                                                type: string
                                                              httpHeaders:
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
                                                              path:
                                                                type: string
                                                              port:
                                                                x-kubernetes-int-or-string: true
                                                              protocol:
                                                                type: string
                                                              scheme:
                                                                type: string
                                                            required:
                                                            - port
                                                            type: object
                                                          sleep:
                                                            properties:
                                                              seconds:
                                                                format: int64
                                                                type: integer
                                                            required:
                                                            - seconds
                                                            type: object
                                                          tcpSocket:
                                                            properties:
                                                              host:
                                                                type: string
                                                              port:
                                                                x-kubernetes-int-or-string: true
                                                            required:
                                                            - port
                                                            type: object
                                                        type: object
                                                      stopSignal:
                                                        type: string
                                                    type: object
                                                  livenessProbe:
                                                    properties:
                                                      exec:
                                                        properties:
                                                          command:
                                                            items:
                                                              type: string
                                                            type: array
                                                        type: object
                                                      failureThreshold:
                                                        format: int32
                                                        type: integer
                                                      grpc:
                                                        properties:
                                                          mode:
                                                            type: string
                                                          port:
                                                            format: int32
                                                            type: integer
                                                          service:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      httpGet:
                                                        properties:
                                                          host:
                                                            type: string
                                                          httpHeaders:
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
                                                          path:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                          protocol:
                                                            type: string
                                                          scheme:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      initialDelaySeconds:
                                                        format: int32
                                                        type: integer
                                                      periodSeconds:
                                                        format: int32
                                                        type: integer
                                                      successThreshold:
                                                        format: int32
                                                        type: integer
                                                      tcpSocket:
                                                        properties:
                                                          host:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                        required:
                                                        - port
                                                        type: object
                                                      terminationGracePeriodSeconds:
                                                        format: int64
                                                        type: integer
                                                      timeoutSeconds:
                                                        format: int32
                                                        type: integer
                                                    type: object
                                                  name:
                                                    type: string
                                                  ports:
                                                    items:
                                                      properties:
                                                        containerPort:
                                                          format: int32
                                                          type: integer
                                                        hostIP:
                                                          type: string
                                                        hostPort:
                                                          format: int32
                                                          type: integer
                                                        name:
                                                          type: string
                                                        protocol:
                                                          type: string
                                                      required:
                                                      - containerPort
                                                      type: object
                                                    type: array
                                                  readinessProbe:
                                                    properties:
                                                      exec:
                                                        properties:
                                                          command:
                                                            items:
                                                              type: string
                                                            type: array
                                                        type: object
                                                      failureThreshold:
                                                        format: int32
                                                        type: integer
                                                      grpc:
                                                        properties:
                                                          mode:
                                                            type: string
                                                          port:
                                                            format: int32
                                                            type: integer
                                                          service:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      httpGet:
                                                        properties:
                                                          host:
                                                            type: string
                                                          httpHeaders:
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
                                                          path:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                          protocol:
                                                            type: string
                                                          scheme:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      initialDelaySeconds:
                                                        format: int32
                                                        type: integer
                                                      periodSeconds:
                                                        format: int32
                                                        type: integer
                                                      successThreshold:
                                                        format: int32
                                                        type: integer
                                                      tcpSocket:
                                                        properties:
                                                          host:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                        required:
                                                        - port
                                                        type: object
                                                      terminationGracePeriodSeconds:
                                                        format: int64
                                                        type: integer
                                                      timeoutSeconds:
                                                        format: int32
                                                        type: integer
                                                    type: object
                                                  resizePolicy:
                                                    items:
                                                      properties:
                                                        resourceName:
                                                          type: string
                                                        restartPolicy:
                                                          type: string
                                                      required:
                                                      - resourceName
                                                      - restartPolicy
                                                      type: object
                                                    type: array
                                                  resources:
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
                                                  restartPolicy:
                                                    type: string
                                                  restartPolicyRules:
                                                    items:
                                                      properties:
                                                        action:
                                                          type: string
                                                        exitCodes:
                                                          properties:
                                                            operator:
                                                              type: string
                                                            values:
                                                              items:
                                                                format: int32
                                                                type: integer
                                                              type: array
                                                          required:
                                                          - operator
                                                          type: object
                                                      required:
                                                      - action
                                                      type: object
                                                    type: array
                                                  securityContext:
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
                                                  startupProbe:
                                                    properties:
                                                      exec:
                                                        properties:
                                                          command:
                                                            items:
                                                              type: string
                                                            type: array
                                                        type: object
                                                      failureThreshold:
                                                        format: int32
                                                        type: integer
                                                      grpc:
                                                        properties:
                                                          mode:
                                                            type: string
                                                          port:
                                                            format: int32
                                                            type: integer
                                                          service:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      httpGet:
                                                        properties:
                                                          host:
                                                            type: string
                                                          httpHeaders:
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
                                                          path:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                          protocol:
                                                            type: string
                                                          scheme:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      initialDelaySeconds:
                                                        format: int32
                                                        type: integer
                                                      periodSeconds:
                                                        format: int32
                                                        type: integer
                                                      successThreshold:
                                                        format: int32
                                                        type: integer
                                                      tcpSocket:
                                                        properties:
                                                          host:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                        required:
                                                        - port
                                                        type: object
                                                      terminationGracePeriodSeconds:
                                                        format: int64
                                                        type: integer
                                                      timeoutSeconds:
                                                        format: int32
                                                        type: integer
                                                    type: object
                                                  stdin:
                                                    type: boolean
                                                  stdinOnce:
                                                    type: boolean
                                                  targetContainerName:
                                                    type: string
                                                  terminationMessagePath:
                                                    type: string
                                                  terminationMessagePolicy:
                                                    type: string
                                                  tty:
                                                    type: boolean
                                                  volumeDevices:
                                                    items:
                                                      properties:
                                                        devicePath:
                                                          type: string
                                                        name:
                                                          type: string
                                                      required:
                                                      - devicePath
                                                      - name
                                                      type: object
                                                    type: array
                                                  volumeMounts:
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
                                                    type: array
                                                  workingDir:
                                                    type: string
                                                required:
                                                - name
                                                type: object
                                              type: array
                                            evictionResponders:
                                              items:
                                                properties:
                                                  name:
                                                    type: string
                                                  priority:
                                                    format: int32
                                                    type: integer
                                                required:
                                                - name
                                                - priority
                                                type: object
                                              type: array
                                            hostAliases:
                                              items:
                                                properties:
                                                  hostnames:
                                                    items:
                                                      type: string
                                                    type: array
                                                  ip:
                                                    type: string
                                                required:
                                                - ip
                                                type: object
                                              type: array
                                            hostIPC:
                                              type: boolean
                                            hostNetwork:
                                              type: boolean
                                            hostPID:
                                              type: boolean
                                            hostUsers:
                                              type: boolean
                                            hostname:
                                              type: string
                                            hostnameOverride:
                                              type: string
                                            imagePullSecrets:
                                              items:
                                                properties:
                                                  name:
                                                    default: ""
                                                    type: string
                                                type: object
                                              type: array
                                            initContainers:
                                              items:
                                                properties:
                                                  args:
                                                    items:
                                                      type: string
                                                    type: array
                                                  command:
                                                    items:
                                                      type: string
                                                    type: array
                                                  env:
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
                                                    type: array
                                                  envFrom:
                                                    items:
                                                      properties:
                                                        configMapRef:
                                                          properties:
                                                            name:
                                                              type: string
                                                            optional:
                                                              type: boolean
                                                          required:
                                                          - name
                                                          type: object
                                                        prefix:
                                                          type: string
                                                        secretRef:
                                                          properties:
                                                            name:
                                                              type: string
                                                            optional:
                                                              type: boolean
                                                          required:
                                                          - name
                                                          type: object
                                                      type: object
                                                    type: array
                                                  image:
                                                    type: string
                                                  imagePullPolicy:
                                                    type: string
                                                  lifecycle:
                                                    properties:
                                                      postStart:
                                                        properties:
                                                          exec:
                                                            properties:
                                                              command:
                                                                items:
                                                                  type: string
                                                                type: array
                                                            type: object
                                                          httpGet:
                                                            properties:
                                                              host:
                                                                type: string
                                                              httpHeaders:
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
                                                              path:
                                                                type: string
                                                              port:
                                                                x-kubernetes-int-or-string: true
                                                              protocol:
                                                                type: string
                                                              scheme:
                                                                type: string
                                                            required:
                                                            - port
                                                            type: object
                                                          sleep:
                                                            properties:
                                                              seconds:
                                                                format: int64
                                                                type: integer
                                                            required:
                                                            - seconds
                                                            type: object
                                                          tcpSocket:
                                                            properties:
                                                              host:
                                                                type: string
                                                              port:
                                                                x-kubernetes-int-or-string: true
                                                            required:
                                                            - port
                                                            type: object
                                                        type: object
                                                      preStop:
                                                        properties:
                                                          exec:
                                                            properties:
                                                              command:
                                                                items:
                                                                  type: string
                                                                type: array
                                                            type: object
                                                          httpGet:
                                                            properties:
                                                              host:
                                                                type: string
                                                              httpHeaders:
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
                                                              path:
                                                                type: string
                                                              port:
                                                                x-kubernetes-int-or-string: true
                                                              protocol:
                                                                type: string
                                                              scheme:
                                                                type: string
                                                            required:
                                                            - port
                                                            type: object
                                                          sleep:
                                                            properties:
                                                              seconds:
                                                                format: int64
                                                                type: integer
                                                            required:
                                                            - seconds
                                                            type: object
                                                          tcpSocket:
                                                            properties:
                                                              host:
                                                                type: string
                                                              port:
                                                                x-kubernetes-int-or-string: true
                                                            required:
                                                            - port
                                                            type: object
                                                        type: object
                                                      stopSignal:
                                                        type: string
                                                    type: object
                                                  livenessProbe:
                                                    properties:
                                                      exec:
                                                        properties:
                                                          command:
                                                            items:
                                                              type: string
                                                            type: array
                                                        type: object
                                                      failureThreshold:
                                                        format: int32
                                                        type: integer
                                                      grpc:
                                                        properties:
                                                          mode:
                                                            type: string
                                                          port:
                                                            format: int32
                                                            type: integer
                                                          service:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      httpGet:
                                                        properties:
                                                          host:
                                                            type: string
                                                          httpHeaders:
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
                                                          path:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                          protocol:
                                                            type: string
                                                          scheme:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      initialDelaySeconds:
                                                        format: int32
                                                        type: integer
                                                      periodSeconds:
                                                        format: int32
                                                        type: integer
                                                      successThreshold:
                                                        format: int32
                                                        type: integer
                                                      tcpSocket:
                                                        properties:
                                                          host:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                        required:
                                                        - port
                                                        type: object
                                                      terminationGracePeriodSeconds:
                                                        format: int64
                                                        type: integer
                                                      timeoutSeconds:
                                                        format: int32
                                                        type: integer
                                                    type: object
                                                  name:
                                                    type: string
                                                  ports:
                                                    items:
                                                      properties:
                                                        containerPort:
                                                          format: int32
                                                          type: integer
                                                        hostIP:
                                                          type: string
                                                        hostPort:
                                                          format: int32
                                                          type: integer
                                                        name:
                                                          type: string
                                                        protocol:
                                                          type: string
                                                      required:
                                                      - containerPort
                                                      type: object
                                                    type: array
                                                  readinessProbe:
                                                    properties:
                                                      exec:
                                                        properties:
                                                          command:
                                                            items:
                                                              type: string
                                                            type: array
                                                        type: object
                                                      failureThreshold:
                                                        format: int32
                                                        type: integer
                                                      grpc:
                                                        properties:
                                                          mode:
                                                            type: string
                                                          port:
                                                            format: int32
                                                            type: integer
                                                          service:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      httpGet:
                                                        properties:
                                                          host:
                                                            type: string
                                                          httpHeaders:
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
                                                          path:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                          protocol:
                                                            type: string
                                                          scheme:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      initialDelaySeconds:
                                                        format: int32
                                                        type: integer
                                                      periodSeconds:
                                                        format: int32
                                                        type: integer
                                                      successThreshold:
                                                        format: int32
                                                        type: integer
                                                      tcpSocket:
                                                        properties:
                                                          host:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                        required:
                                                        - port
                                                        type: object
                                                      terminationGracePeriodSeconds:
                                                        format: int64
                                                        type: integer
                                                      timeoutSeconds:
                                                        format: int32
                                                        type: integer
                                                    type: object
                                                  resizePolicy:
                                                    items:
                                                      properties:
                                                        resourceName:
                                                          type: string
                                                        restartPolicy:
                                                          type: string
                                                      required:
                                                      - resourceName
                                                      - restartPolicy
                                                      type: object
                                                    type: array
                                                  resources:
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
                                                  restartPolicy:
                                                    type: string
                                                  restartPolicyRules:
                                                    items:
                                                      properties:
                                                        action:
                                                          type: string
                                                        exitCodes:
                                                          properties:
                                                            operator:
                                                              type: string
                                                            values:
                                                              items:
                                                                format: int32
                                                                type: integer
                                                              type: array
                                                          required:
                                                          - operator
                                                          type: object
                                                      required:
                                                      - action
                                                      type: object
                                                    type: array
                                                  securityContext:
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
                                                  startupProbe:
                                                    properties:
                                                      exec:
                                                        properties:
                                                          command:
                                                            items:
                                                              type: string
                                                            type: array
                                                        type: object
                                                      failureThreshold:
                                                        format: int32
                                                        type: integer
                                                      grpc:
                                                        properties:
                                                          mode:
                                                            type: string
                                                          port:
                                                            format: int32
                                                            type: integer
                                                          service:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      httpGet:
                                                        properties:
                                                          host:
                                                            type: string
                                                          httpHeaders:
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
                                                          path:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                          protocol:
                                                            type: string
                                                          scheme:
                                                            type: string
                                                        required:
                                                        - port
                                                        type: object
                                                      initialDelaySeconds:
                                                        format: int32
                                                        type: integer
                                                      periodSeconds:
                                                        format: int32
                                                        type: integer
                                                      successThreshold:
                                                        format: int32
                                                        type: integer
                                                      tcpSocket:
                                                        properties:
                                                          host:
                                                            type: string
                                                          port:
                                                            x-kubernetes-int-or-string: true
                                                        required:
                                                        - port
                                                        type: object
                                                      terminationGracePeriodSeconds:
                                                        format: int64
                                                        type: integer
                                                      timeoutSeconds:
                                                        format: int32
                                                        type: integer
                                                    type: object
                                                  stdin:
                                                    type: boolean
                                                  stdinOnce:
                                                    type: boolean
                                                  terminationMessagePath:
                                                    type: string
                                                  terminationMessagePolicy:
                                                    type: string
                                                  tty:
                                                    type: boolean
                                                  volumeDevices:
                                                    items:
                                                      properties:
                                                        devicePath:
                                                          type: string
                                                        name:
                                                          type: string
                                                      required:
                                                      - devicePath
                                                      - name
                                                      type: object
                                                    type: array
                                                  volumeMounts:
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
                                                    type: array
                                                  workingDir:
                                                    type: string
                                                required:
                                                - name
                                                type: object
                                              type: array
                                            nodeName:
                                              type: string
                                            nodeSelector:
                                              additionalProperties:
                                                type: string
                                              type: object
                                            os:
                                              properties:
                                                name:
                                                  type: string
                                              required:
                                              - name
                                              type: object
                                            overhead:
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
                                            preemptionPolicy:
                                              type: string
                                            priority:
                                              format: int32
                                              type: integer
                                            priorityClassName:
                                              type: string
                                            readinessGates:
                                              items:
                                                properties:
                                                  conditionType:
                                                    type: string
                                                required:
                                                - conditionType
                                                type: object
                                              type: array
                                            resourceClaims:
                                              items:
                                                properties:
                                                  name:
                                                    type: string
                                                  resourceClaimName:
                                                    type: string
                                                  resourceClaimTemplateName:
                                                    type: string
                                                required:
                                                - name
                                                type: object
                                              type: array
                                            resources:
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
                                            restartPolicy:
                                              type: string
                                            runtimeClassName:
                                              type: string
                                            schedulerName:
                                              type: string
                                            schedulingGates:
                                              items:
                                                properties:
                                                  name:
                                                    type: string
                                                required:
                                                - name
                                                type: object
                                              type: array
                                            schedulingGroup:
                                              properties:
                                                podGroupName:
                                                  type: string
                                              type: object
                                            securityContext:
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
                                            serviceAccount:
                                              type: string
                                            serviceAccountName:
                                              type: string
                                            setHostnameAsFQDN:
                                              type: boolean
                                            shareProcessNamespace:
                                              type: boolean
                                            subdomain:
                                              type: string
                                            terminationGracePeriodSeconds:
                                              format: int64
                                              type: integer
                                            tolerations:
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
                                              type: array
                                            topologySpreadConstraints:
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
                                                  maxSkew:
                                                    format: int32
                                                    type: integer
                                                  minDomains:
                                                    format: int32
                                                    type: integer
                                                  nodeAffinityPolicy:
                                                    type: string
                                                  nodeTaintsPolicy:
                                                    type: string
                                                  topologyKey:
                                                    type: string
                                                  whenUnsatisfiable:
                                                    type: string
                                                required:
                                                - maxSkew
                                                - topologyKey
                                                - whenUnsatisfiable
                                                type: object
                                              type: array
                                            volumes:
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
                                              type: array
                                          required:
                                          - containers
                                          type: object
                                      type: object
                                    ttlSecondsAfterFinished:
                                      format: int32
                                      type: integer
                                  required:
                                  - template
                                  type: object
                              type: object
                          required:
                          - name
                          - template
                          type: object
                          x-kubernetes-validations:
                          - message: a trainer or initializer must have replicas 1; use numNodes to scale it
                            rule: >-
                              self.replicas == 1 || !has(self.template.metadata) ||
                              !has(self.template.metadata.labels) || !('trainer.kubeflow.org/trainjob-ancestor-step' in
                              self.template.metadata.labels) ||
                              !(self.template.metadata.labels['trainer.kubeflow.org/trainjob-ancestor-step'] in ['trainer', 'dataset-initializer', 'model-initializer'])
                        maxItems: 100
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      startupPolicy:
                        description: Whether replicated jobs start one after another.
                        properties:
                          startupPolicyOrder:
                            description: InOrder starts each replicated job once the earlier ones are ready.
                            enum:
                            - AnyOrder
                            - InOrder
                            type: string
                        required:
                        - startupPolicyOrder
                        type: object
                        x-kubernetes-validations:
                        - message: cannot be changed
                          rule: self == oldSelf
                      successPolicy:
                        description: Which Jobs must succeed; all of them if absent.
                        properties:
                          operator:
                            description: Whether all of the target Jobs must succeed, or any one.
                            enum:
                            - All
                            - Any
                            type: string
                          targetReplicatedJobs:
                            description: The replicated jobs that count; all if empty.
                            items:
                              maxLength: 63
                              type: string
                            maxItems: 100
                            type: array
                        required:
                        - operator
                        type: object
                        x-kubernetes-validations:
                        - message: cannot be changed
                          rule: self == oldSelf
                      suspend:
                        description: The TrainJob's own suspend field takes its place.
                        type: boolean
                      ttlSecondsAfterFinished:
                        description: Deletes the Jobs, pods and Service this long after the end. The TrainJob stays.
                        format: int32
                        minimum: 0
                        type: integer
                      volumeClaimPolicies:
                        description: PersistentVolumeClaims to create for each TrainJob.
                        items:
                          properties:
                            retentionPolicy:
                              description: Whether the claims outlive the TrainJob.
                              properties:
                                whenDeleted:
                                  default: Delete
                                  description: What happens to the claims when the TrainJob is deleted.
                                  enum:
                                  - Delete
                                  - Retain
                                  type: string
                              type: object
                            templates:
                              description: >-
                                Each becomes the claim TEMPLATE-TRAINJOB, and a volume in every pod that mounts
                                TEMPLATE.
                              items:
                                properties:
                                  apiVersion:
                                    type: string
                                  kind:
                                    type: string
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
                                  status:
                                    properties:
                                      accessModes:
                                        items:
                                          type: string
                                        type: array
                                      allocatedResourceStatuses:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      allocatedResources:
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
                                      capacity:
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
                                      conditions:
                                        items:
                                          properties:
                                            lastProbeTime:
                                              format: date-time
                                              type: string
                                            lastTransitionTime:
                                              format: date-time
                                              type: string
                                            message:
                                              type: string
                                            reason:
                                              type: string
                                            status:
                                              type: string
                                            type:
                                              type: string
                                          required:
                                          - status
                                          - type
                                          type: object
                                        type: array
                                      currentVolumeAttributesClassName:
                                        type: string
                                      healthStatus:
                                        properties:
                                          healthConditions:
                                            items:
                                              properties:
                                                message:
                                                  type: string
                                                reason:
                                                  type: string
                                                status:
                                                  type: string
                                              required:
                                              - reason
                                              - status
                                              type: object
                                            type: array
                                          lastTransitionTime:
                                            format: date-time
                                            type: string
                                        type: object
                                      modifyVolumeStatus:
                                        properties:
                                          status:
                                            type: string
                                          targetVolumeAttributesClassName:
                                            type: string
                                        required:
                                        - status
                                        type: object
                                      phase:
                                        type: string
                                    type: object
                                required:
                                - metadata
                                type: object
                              maxItems: 50
                              type: array
                          type: object
                        maxItems: 50
                        type: array
                        x-kubernetes-validations:
                        - message: cannot be changed
                          rule: self == oldSelf
                    type: object
                    x-kubernetes-validations:
                    - message: use either startupPolicyOrder InOrder or dependsOn, not both
                      rule: "!has(self.replicatedJobs) || !has(self.startupPolicy) || self.startupPolicy.startupPolicyOrder != 'InOrder' || self.replicatedJobs.all(job, !has(job.dependsOn))"
                    - message: the first replicated job cannot have dependsOn
                      rule: "!has(self.replicatedJobs) || size(self.replicatedJobs) == 0 || !has(self.replicatedJobs[0].dependsOn)"
                    - message: dependsOn must name an earlier replicated job
                      rule: "!has(self.replicatedJobs) || self.replicatedJobs.all(job, !has(job.dependsOn) || job.dependsOn.all(needed, needed.name != job.name))"
                    - message: successPolicy.targetReplicatedJobs must name replicated jobs
                      rule: "!has(self.successPolicy) || !has(self.successPolicy.targetReplicatedJobs) || self.successPolicy.targetReplicatedJobs.all(name, has(self.replicatedJobs) && self.replicatedJobs.exists(job, job.name == name))"
                    - message: coordinator.replicatedJob must name a replicated job
                      rule: "!has(self.coordinator) || has(self.replicatedJobs) && self.replicatedJobs.exists(job, job.name == self.coordinator.replicatedJob)"
                type: object
            type: object
        type: object
    served: true
    storage: true
