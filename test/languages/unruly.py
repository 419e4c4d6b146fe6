"""Runs the code in its input, so that each test shows what its program does."""

import json
import os
import signal
import subprocess
import sys
import time  # noqa: F401 (the code in the input uses it)


def report(**message):
    print("raincheck:", json.dumps(message), file=sys.stderr, flush=True)


def grow_tree():
    """Descendants that ignore SIGTERM: in our group, in their own group with no parent, and in their own session."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sleeper = "import subprocess as s, os; print(s.Popen(['sleep', '60'], stdout=s.DEVNULL, preexec_fn=os.setpgrp).pid)"
    return [
        os.getpid(),
        subprocess.Popen(["sleep", "60"]).pid,
        int(subprocess.check_output([sys.executable, "-c", sleeper])),
        subprocess.Popen(["sleep", "60"], start_new_session=True).pid,
    ]


given = json.load(sys.stdin)
exec(given["code"])
