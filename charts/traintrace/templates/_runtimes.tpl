{{/* The shipped runtimes, as YAML documents. */}}
{{- define "traintrace.runtimes" -}}
{{- range $framework, $image := .Values.runtimes.images }}
{{- if $image }}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: {{ ternary "ClusterTrainingRuntime" "TrainingRuntime" $.Values.clusterRuntimes }}
{{ include "traintrace.metadata" (list $ (print $framework "-distributed") (ternary "" $.Values.watchNamespace $.Values.clusterRuntimes)) }}
    trainer.kubeflow.org/framework: {{ $framework }}
spec:
  {{- include (eq $framework "mpi" | ternary "traintrace.runtime.mpi" "traintrace.runtime.peers") (dict "framework" $framework "image" $image) | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{/* The default 64 MiB is too small for a DataLoader. This grows to the pod's memory limit, and counts towards it. */}}
{{- define "traintrace.shm.volume" -}}
{name: traintrace-shm, emptyDir: {medium: Memory}}
{{- end }}

{{- define "traintrace.shm.mount" -}}
{name: traintrace-shm, mountPath: /dev/shm}
{{- end }}

{{/* Equal pods that find each other through the env of their ML policy. */}}
{{- define "traintrace.runtime.peers" -}}
mlPolicy: {numNodes: 1, {{ .framework }}: {}}
template:
  spec:
    replicatedJobs:
      - name: node
        template:
          metadata:
            labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
          spec:
            template:
              spec:
                volumes: [{{ include "traintrace.shm.volume" . }}]
                containers:
                  - name: node
                    image: {{ quote .image }}
                    volumeMounts: [{{ include "traintrace.shm.mount" . }}]
{{- end }}

{{/* Workers run an unprivileged sshd, set up wholly by its arguments; the launcher is rank 0 and decides the outcome. */}}
{{- define "traintrace.runtime.mpi" -}}
mlPolicy:
  numNodes: 1
  mpi: {runLauncherAsNode: true, sshAuthMountPath: /home/mpiuser/.ssh}
template:
  spec:
    successPolicy: {operator: All, targetReplicatedJobs: [launcher]}
    replicatedJobs:
      - name: node
        template:
          spec:
            template:
              spec:
                securityContext: {runAsUser: 1000, fsGroup: 1000}
                volumes: [{{ include "traintrace.shm.volume" . }}]
                containers:
                  - name: node
                    image: {{ quote .image }}
                    volumeMounts: [{{ include "traintrace.shm.mount" . }}]
                    command: [/usr/sbin/sshd, -D, -e, -f, /dev/null]
                    args: [-p, "2222", -h, /home/mpiuser/.ssh/id_rsa, -o, PidFile=none, -o, StrictModes=no]
                    readinessProbe:
                      tcpSocket: {port: 2222}
                      periodSeconds: 2
      - name: launcher
        dependsOn: [{name: node, status: Ready}]
        template:
          metadata:
            labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
          spec:
            template:
              spec:
                securityContext: {runAsUser: 1000, fsGroup: 1000}
                volumes: [{{ include "traintrace.shm.volume" . }}]
                containers:
                  - name: node
                    image: {{ quote .image }}
                    volumeMounts: [{{ include "traintrace.shm.mount" . }}]
                    env:
                      - name: OMPI_MCA_plm_rsh_agent
                        value: ssh -p 2222 -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null
                      # The same for OpenMPI 5, which ignores the variable above.
                      - name: PRTE_MCA_plm_ssh_agent
                        value: ssh -p 2222 -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o ConnectionAttempts=10
{{- end }}
