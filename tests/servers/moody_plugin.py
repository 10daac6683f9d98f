"""A provider plugin on bubblewrap that does what its test tells it to.

The folder in MOODY holds a file for each sandbox under `alive`, the requests in `requests.jsonl`,
and `script.json`: for a method, a list of Python statements, of which each request uses up one.
They run after the request has had its effect, and may change `reply`.
"""

import json
import os
import sys
import time
from pathlib import Path

HOME = Path(os.environ["MOODY"])


def initialize(params):
    return {"protocol": 1}


def create(params):
    sandbox = f"own-{params['id']}" if os.environ.get("MOODY_OWN_IDS") else params["id"]
    (HOME / "alive" / sandbox).write_text(json.dumps(params["labels"]))
    return {"id": sandbox}


def execute(params):
    command = ["bwrap", "--unshare-all", "--proc", "/proc", "--dev", "/dev", "--dir", "/tmp"]
    for folder in ("/usr", "/bin", "/lib", "/lib64"):
        command += ["--ro-bind-try", folder, folder]
    for mount in params["mounts"]:
        command += ["--bind" if mount["writable"] else "--ro-bind"]
        command += [mount["source"], mount["target"]]
    return {"command": command + params["argv"], "env": {"PATH": "/usr/bin:/bin"}}


def destroy(params):
    (HOME / "alive" / params["id"]).unlink(missing_ok=True)


def list_all(params):
    paths = (HOME / "alive").iterdir()
    return {"sandboxes": [{"id": p.name, "labels": json.loads(p.read_text())} for p in paths]}


def next_statement(method):
    path = HOME / "script.json"
    script = json.loads(path.read_text())
    statement = script[method].pop(0) if script.get(method) else ""
    path.write_text(json.dumps(script))
    return statement


def answer(request):
    methods = {"exec": execute, "list": list_all}
    method = methods.get(request["method"]) or globals().get(request["method"])
    params = request["params"]
    reply = {"jsonrpc": "2.0", "id": request["id"]}

    def refuse(message="no", **data):
        if request["method"] == "create":
            destroy(reply["result"])
        del reply["result"]
        reply["error"] = {"code": -32000, "message": message, "data": data}

    if not method:
        return reply | {"error": {"code": -32601, "message": "no such method"}}
    reply["result"] = method(params)
    names = {"os": os, "sys": sys, "time": time, "reply": reply, "refuse": refuse}
    exec(next_statement(request["method"]), names | {"params": params})
    return reply


for line in sys.stdin:
    with (HOME / "requests.jsonl").open("a") as log:
        log.write(line)
    print(json.dumps(answer(json.loads(line))), flush=True)
