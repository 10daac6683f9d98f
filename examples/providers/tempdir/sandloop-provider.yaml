protocol: 1
name: tempdir
version: 1.0.0
summary: "No isolation: an example plugin whose sandboxes are temporary folders"
command: [python3, tempdir.py]
capabilities: [terminal, signals, cpu_time, reconcile]
settings:
  parent: {variables: [SANDLOOP_TEMPDIR_PARENT, TMPDIR], default: /tmp}
