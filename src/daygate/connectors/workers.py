"""Child processes of our own, for work that must not share this one."""

import subprocess
import sys


def start_worker(*arguments: str) -> "subprocess.Popen[bytes]":
    """Python with these arguments, spoken to through pipes. It prints nothing and opens no window."""
    return subprocess.Popen(
        # -P keeps the modules of the script's folder, or the user's, from hiding the standard library's.
        [sys.executable, "-P", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
