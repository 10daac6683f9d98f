"""A Kubernetes cluster on loopback. The control plane is real, and only the node is a stand-in."""
