# "kubectl cp" needs a running pod. This one takes data to the volume before a job, and results from it afterwards.
# See docs/clusters.md.
apiVersion: v1
kind: Pod
metadata: {name: sgdsweep-fetch}
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
  containers:
    - name: fetch
      image: sgdsweep:1
      command: [sleep, "86400"]
      volumeMounts: [{name: data, mountPath: /data}]
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: sgdsweep-data}}
