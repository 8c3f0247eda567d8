# The namespace, and the driver's right to start executors in it.
apiVersion: v1
kind: Namespace
metadata:
  name: newsalpha
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: driver
  namespace: newsalpha
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: driver
  namespace: newsalpha
rules:
  - apiGroups: [""]
    resources: [pods, services, configmaps, persistentvolumeclaims]
    verbs: [create, get, list, watch, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: driver
  namespace: newsalpha
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: driver
subjects:
  - kind: ServiceAccount
    name: driver
    namespace: newsalpha
