# The volume of parts.yaml. It is made first, so that data can be put on it. See docs/clusters.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: sgdsweep-parts}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 10Gi}}
