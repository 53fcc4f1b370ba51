apiVersion: apps/v1
kind: Deployment
metadata:
  name: covec-scheduler
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: covec-scheduler}
  template:
    metadata:
      labels: {app: covec-scheduler, covec-dask: member}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: scheduler
          image: covec
          command: [dask, scheduler, --host, 0.0.0.0, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:0"]
          ports:
            - {name: dask, containerPort: 8786}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: covec-data}}
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: covec-scheduler
spec:
  selector: {app: covec-scheduler}
  ports:
    - {name: dask, port: 8786, targetPort: dask}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: covec-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app: covec-worker}
  template:
    metadata:
      labels: {app: covec-worker, covec-dask: member}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: covec
          command: [dask, worker, "tcp://covec-scheduler:8786", --nthreads, "1", --memory-limit, 2GiB, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
          resources:
            requests: {cpu: "1", memory: 2304Mi}
            limits: {memory: 2304Mi} # the worker's limit, and the process that watches it
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: covec-data}}
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
# Suspended, so it is a template: kubectl create job --from=cronjob/covec-train first
apiVersion: batch/v1
kind: CronJob
metadata:
  name: covec-train
spec:
  suspend: true
  schedule: "0 3 * * 1"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        metadata:
          labels: {app: covec-train, covec-dask: member}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: train
              image: covec
              command: [covec, train, /data/corpus, --store, /data/model.covec, --scheduler, "tcp://covec-scheduler:8786"]
              resources:
                requests: {cpu: 250m, memory: 1Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: data, mountPath: /data}
                - {name: cache, mountPath: /cache}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: covec-data}}
            - {name: cache, emptyDir: {}}
            - {name: tmp, emptyDir: {}}
---
# Dask runs any code that it is sent, so only its own pods may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: covec-dask
spec:
  podSelector:
    matchLabels: {covec-dask: member}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {covec-dask: member}
