from standin.machine import *  # noqa: F403
