"""`python -m sandloop` is the command, for where pip's folder of scripts is not on the PATH."""

import os
import signal
import sys
from importlib.metadata import files


def main() -> None:
    [command] = [path.locate() for path in files("sandloop") or () if path.name == "sandloop"]
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on
    os.execv(str(command), ["sandloop", *sys.argv[1:]])


if __name__ == "__main__":
    main()
