"""A provider plugin whose sandboxes are temporary folders. It isolates nothing.

sandloop provider install examples/providers/tempdir
sandloop provider check tempdir
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

NO_SUCH_METHOD = -32601
FAILED = -32000


class Provider:
    def __init__(self) -> None:
        self.parent = Path()
        self.made: set[str] = set()

    def folder(self, sandbox: str) -> Path:
        return self.parent / f"tempdir-{sandbox}"

    def initialize(self, params: Json) -> Json:
        self.parent = Path(params["settings"]["parent"])
        if not self.parent.is_absolute():
            raise OSError(f"{self.parent} is not an absolute path")
        return {"protocol": 1, "facts": {"isolation": "none"}}

    def create(self, params: Json) -> Json:
        folder = self.folder(params["id"])
        self.made.add(params["id"])
        folder.mkdir(mode=0o700)
        (folder / "labels.json").write_text(json.dumps(params["labels"]))
        return {"workdir": str(folder / "workspace")}

    def exec(self, params: Json) -> Json:
        """A real provider would put `ssh HOST` or the like before the words."""
        folder = self.folder(params["id"])
        env = {"PATH": os.environ["PATH"], "HOME": str(folder / "home"), "LANG": "C.UTF-8"}
        return {"command": params["argv"], "env": env}

    def destroy(self, params: Json) -> Json:
        folder = self.folder(params["id"])
        if subprocess.call(["rm", "-rf", folder], stderr=subprocess.DEVNULL) != 0:
            subprocess.call(["chmod", "-R", "u+rwX", folder])  # a command has locked a folder
            subprocess.check_call(["rm", "-rf", folder])
        self.made.discard(params["id"])
        return {}

    def list(self, params: Json) -> Json:
        """Optional. With it, `sandloop gc` can remove what a killed plugin left."""
        sandboxes = []
        for path in self.parent.glob("tempdir-*/labels.json"):
            try:
                labels, status = json.loads(path.read_text()), path.stat()
            except (OSError, ValueError):
                continue  # it is on its way in or out
            if status.st_uid == os.getuid():
                sandbox = path.parent.name.removeprefix("tempdir-")
                sandboxes.append({"id": sandbox, "labels": labels, "created": int(status.st_mtime)})
        return {"sandboxes": sandboxes}


def answer(provider: Provider, request: Json) -> Json:
    methods: dict[str, Callable[[Json], Json]] = {
        "initialize": provider.initialize,
        "create": provider.create,
        "exec": provider.exec,
        "destroy": provider.destroy,
        "list": provider.list,
    }
    if request["method"] not in methods:
        return {"error": {"code": NO_SUCH_METHOD, "message": "no such method"}}
    try:
        return {"result": methods[request["method"]](request["params"])}
    except (OSError, subprocess.CalledProcessError) as error:
        return {"error": {"code": FAILED, "message": str(error)}}


def main() -> None:
    provider = Provider()
    try:
        for line in sys.stdin.buffer:
            request = json.loads(line)
            reply = {"jsonrpc": "2.0", "id": request["id"], **answer(provider, request)}
            print(json.dumps(reply), flush=True)
    finally:
        # stdin also ends when sandloop is killed, and then the clean-up is ours.
        for sandbox in sorted(provider.made):
            provider.destroy({"id": sandbox})


if __name__ == "__main__":
    main()
