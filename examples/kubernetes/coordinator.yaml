# A coordinator and its workers. It needs volume.yaml and the ConfigMap sgdsweep-sweep, with study.yaml.
# Resume sgdsweep-workers when the Secret sgdsweep-join exists. See docs/clusters.md.
apiVersion: v1
kind: Service
metadata: {name: sgdsweep}
spec:
  selector: {app: sgdsweep-coordinator}
  ports: [{name: grpc, port: 7070}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: sgdsweep-coordinator}
spec:
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
      - {action: FailJob, onExitCodes: {operator: In, values: [2]}}
  template:
    metadata: {labels: {app: sgdsweep-coordinator}}
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: coordinator
          image: sgdsweep:1
          args: [run, /sweep/study.yaml, --out, /data/study, --threads, "0", --listen, ":7070", --advertise, sgdsweep]
          ports: [{containerPort: 7070}]
          readinessProbe: {grpc: {port: 7070}}
          resources: {requests: {cpu: "2", memory: 2Gi}}
          volumeMounts: [{name: sweep, mountPath: /sweep}, {name: data, mountPath: /data}]
      volumes:
        - {name: sweep, configMap: {name: sgdsweep-sweep}}
        - {name: data, persistentVolumeClaim: {claimName: sgdsweep-data}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: sgdsweep-workers}
spec:
  suspend: true
  parallelism: 3  # without completions, the job ends when a worker exits 0
  # A worker fails after --wait without a coordinator. These outlast a day in which its pod waits for a node,
  # as long as (backoffLimit + 1) / parallelism times --wait is more than that.
  backoffLimit: 20
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
      - {action: FailJob, onExitCodes: {operator: In, values: [2]}}
  template:
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, runAsUser: 1000}
      containers:
        - name: worker
          image: sgdsweep:1
          args: [worker, /join/join.json, --threads, "4", --wait, 4h]
          resources: {requests: {cpu: "4", memory: 2Gi}, limits: {memory: 2Gi}}
          volumeMounts: [{name: join, mountPath: /join}]
      volumes:
        - {name: join, secret: {secretName: sgdsweep-join}}
