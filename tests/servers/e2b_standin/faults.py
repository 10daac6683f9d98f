from standin.faults import *  # noqa: F403
