# A grid of three nodes with disk stores. docs/deployment.md says what to change,
# and how to make the secret that it names.
apiVersion: v1
kind: Service
metadata:
  name: pushgrid
spec:
  selector: {app.kubernetes.io/name: pushgrid}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
    - {name: http, port: 8379, targetPort: http}
---
# Gives each pod a name of its own in DNS.
apiVersion: v1
kind: Service
metadata:
  name: pushgrid-nodes
spec:
  clusterIP: None
  # A pod serves before it is ready, and one that is not is the one to look at.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: pushgrid}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
    - {name: http, port: 8379, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pushgrid
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: pushgrid}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pushgrid
spec:
  serviceName: pushgrid-nodes
  replicas: 3
  # Nodes may join at once, and after an outage every store is needed back.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {app.kubernetes.io/name: pushgrid}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pushgrid}
    spec:
      # A node hands its segments over on SIGTERM. Allow for pushing all that it holds.
      terminationGracePeriodSeconds: 300
      automountServiceAccountToken: false
      # Service links would set variables that begin with PUSHGRID_, as flags do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        # Otherwise each mount makes the lock file group-writable, and a node distrusts it.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: pushgrid}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: pushgrid}
      containers:
        - name: node
          image: pushgrid:local
          env:
            - name: PUSHGRID_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            # Empty on a cluster that does not copy its nodes' zone labels to pods.
            - name: PUSHGRID_SITE
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}}
            - name: PUSHGRID_MACHINE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: PUSHGRID_ADVERTISE
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: PUSHGRID_PASSWORD
              valueFrom: {secretKeyRef: {name: pushgrid, key: nats-password}}
            - name: PUSHGRID_RESP_PASSWORD
              valueFrom: {secretKeyRef: {name: pushgrid, key: resp-password}}
            - {name: PUSHGRID_NATS, value: "nats://nats:4222"}
            - {name: PUSHGRID_USER, value: node}
            - {name: PUSHGRID_RESP, value: ":6379"}
            - {name: PUSHGRID_HTTP, value: ":8379"}
            - {name: PUSHGRID_MAX_MEMORY, value: 1GiB}
            - {name: PUSHGRID_STORE_DIR, value: /data/store}
            - {name: PUSHGRID_LOCK_DIR, value: /data/locks}
          ports:
            - {name: redis, containerPort: 6379}
            - {name: http, containerPort: 8379}
          # A node opens its store before it answers, which takes longer the more it holds.
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # Ready means that the copies are back, so that the next pod may be stopped.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          # Lets the service drop the pod before a quick handover ends it.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          # No CPU limit: a throttled node misses heartbeats.
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            # For long pipelines whose clients read no reply until they have sent them.
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
