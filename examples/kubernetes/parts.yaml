# Independent parts, for clusters whose pods cannot reach each other. It needs parts-volume.yaml and the ConfigMap
# sgdsweep-sweep, with study.yaml. Resume sgdsweep-merge when the parts are complete. See docs/clusters.md.
# fsGroup does not apply to most ReadWriteMany volumes, so runAsUser must be a user who may write there.
apiVersion: batch/v1
kind: Job
metadata: {name: sgdsweep-parts}
spec:
  completionMode: Indexed
  completions: 3  # the N of auto/N
  parallelism: 3
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
      - {action: FailJob, onExitCodes: {operator: In, values: [2]}}
  template:
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: part
          image: sgdsweep:1
          workingDir: /data
          args: [run, /sweep/study.yaml, --part, auto/3, --threads, "4"]
          resources: {requests: {cpu: "4", memory: 2Gi}, limits: {memory: 2Gi}}
          volumeMounts: [{name: sweep, mountPath: /sweep}, {name: data, mountPath: /data}]
      volumes:
        - {name: sweep, configMap: {name: sgdsweep-sweep}}
        - {name: data, persistentVolumeClaim: {claimName: sgdsweep-parts}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: sgdsweep-merge}
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: merge
          image: sgdsweep:1
          workingDir: /data
          command: [sh, -c, "exec sgdsweep merge --out out/study out/study/part-*"]
          volumeMounts: [{name: data, mountPath: /data}]
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: sgdsweep-parts}}
