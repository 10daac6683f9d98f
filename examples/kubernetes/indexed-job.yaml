# One job in four shards, which the scheduler spreads over the nodes. Each shard runs sandloop, and
# each attempt is a pod of its own. Apply namespace.yaml first.
#
#   kubectl apply -n sandboxes -f examples/kubernetes/indexed-job.yaml
#
# It needs an image that has sandloop, and a ReadWriteMany claim that holds job.yaml and its data.
# A shard that is started again resumes from its folder.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
spec:
  completionMode: Indexed
  completions: 4 # the same as the N of --shard
  parallelism: 4
  backoffLimitPerIndex: 3
  template:
    metadata:
      labels:
        app: sweep
    spec:
      serviceAccountName: sandloop
      restartPolicy: Never
      terminationGracePeriodSeconds: 90 # time to delete its pods
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app: sweep
      containers:
        - name: sandloop
          image: registry.example.com/sandloop:latest
          workingDir: /work
          command:
            - sandloop
            - run
            - job.yaml
            - --provider=kubernetes
            - --image=python:3.12-slim
            - --jobs=100
            - --shard=$(SHARD)/4
            - --out=runs/shard-$(SHARD)
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {cpu: "1", memory: 1Gi}
          volumeMounts:
            - name: work
              mountPath: /work
      volumes:
        - name: work
          persistentVolumeClaim:
            claimName: sweep
