# Loads one table in four shards. A pod that is evicted or fails is started again, and resumes.
#
#   kubectl create configmap rowlift-tasks --from-file=../jobs
#   kubectl create secret generic rowlift-databases --from-env-file=databases.env
apiVersion: batch/v1
kind: Job
metadata:
  name: rowlift-large-table
spec:
  completionMode: Indexed
  completions: 4  # The N of --shard K/N.
  parallelism: 4
  backoffLimit: 12
  podFailurePolicy:
    rules:
      - action: FailJob  # Bad usage or an invalid file: trying again will not help.
        onExitCodes: {operator: In, values: [2]}
      - action: Ignore
        onPodConditions:
          - {type: DisruptionTarget, status: "True"}
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: rowlift
          image: rowlift  # Your build of it.
          command: [rowlift]
          args: [run, --shard, $(SHARD)/4, /etc/rowlift/large_table.yaml]
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          envFrom:
            - secretRef: {name: rowlift-databases}  # MYSQL_URI and POSTGRES_URI
          volumeMounts:
            - {name: tasks, mountPath: /etc/rowlift, readOnly: true}
          resources:
            requests: {cpu: 500m, memory: 128Mi}
      volumes:
        - name: tasks
          configMap: {name: rowlift-tasks}
