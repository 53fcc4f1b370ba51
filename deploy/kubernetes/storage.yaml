# Holds the corpus in corpus/ and the store in model.covec/.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: covec-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 20Gi}
