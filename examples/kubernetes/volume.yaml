# The volume of coordinator.yaml. It is made first, so that data can be put on it. See docs/clusters.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: sgdsweep-data}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
