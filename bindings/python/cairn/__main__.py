"""Becomes the cairn command."""

import os
import signal
import sys

from cairn._files import PREFIX


def main() -> None:
    # Python ignores these, and a program started by `cairn run` would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    # In the C locale Python also sets LC_CTYPE. The kernel has the environment as it was given.
    with open("/proc/self/environ", "rb") as given:
        entries = [entry.partition(b"=") for entry in given.read().split(b"\0")]
    environment = {name: value for name, _, value in entries if name}
    os.execve(os.path.join(PREFIX, "bin", "cairn"), ["cairn", *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
