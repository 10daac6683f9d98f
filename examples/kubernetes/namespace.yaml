# What a namespace needs for sandloop to run sandboxes in it.
#
#   kubectl create namespace sandboxes
#   kubectl apply -n sandboxes -f examples/kubernetes/namespace.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sandloop
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sandloop
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, list, watch, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sandloop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: sandloop
subjects:
  - kind: ServiceAccount
    name: sandloop
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sandloop-no-network
spec:
  podSelector:
    matchLabels:
      sandloop.network: none
  policyTypes: [Ingress, Egress]
