# Refreshes a schema every night. indexed-job.yaml says how to create the ConfigMap and the Secret.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: rowlift-whole-schema
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: rowlift
              image: rowlift  # Your build of it.
              command: [rowlift]
              args: [run, --jobs, "4", /etc/rowlift/whole_schema.yaml]
              envFrom:
                - secretRef: {name: rowlift-databases}  # MYSQL_URI and POSTGRES_URI
              volumeMounts:
                - {name: tasks, mountPath: /etc/rowlift, readOnly: true}
              resources:
                requests: {cpu: 500m, memory: 128Mi}
          volumes:
            - name: tasks
              configMap: {name: rowlift-tasks}
