# Runs a study each weekday. It needs the config map `study` (study.yaml, with s3a:// paths) and the secret `newsalpha-s3`.
apiVersion: v1
kind: Service
metadata:
  name: newsalpha-driver
  namespace: newsalpha
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app: newsalpha-driver
  ports:
    - {name: driver, port: 7078}
    - {name: blocks, port: 7079}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: study
  namespace: newsalpha
spec:
  schedule: "0 18 * * 1-5"
  timeZone: America/New_York
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        metadata:
          labels:
            app: newsalpha-driver
        spec:
          serviceAccountName: driver
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
          containers:
            - name: driver
              image: newsalpha:0.4.1
              command: [newsalpha, submit, run, /study/study.yaml]
              args: [--out, "s3a://BUCKET/out", --profile, /opt/profiles/kubernetes.conf]
              envFrom:
                - secretRef: {name: newsalpha-s3}
              resources:
                requests: {cpu: "2", memory: 8Gi}
              volumeMounts:
                - {name: study, mountPath: /study, readOnly: true}
          volumes:
            - name: study
              configMap: {name: study}
