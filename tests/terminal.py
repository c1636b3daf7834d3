"""Usage: terminal.py TRANSCRIPT COMMAND [AWAITED KEYS]...
Runs a shell command in a pseudo-terminal. Each time that it has shown an awaited text, the keys after that are typed.
What it shows is written to the transcript as it comes. The exit status is the command's."""

import fcntl
import os
import pty
import select
import signal
import struct
import sys
import termios

PATIENCE_SECONDS = 120

transcript, command, *steps = map(os.fsencode, sys.argv[1:])
child, terminal = pty.fork()
if child == 0:
    fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 200, 200, 0, 0))
    os.execvp("sh", [b"sh", b"-c", command])

unmatched = b""
with open(transcript, "wb", buffering=0) as log:
    while True:
        if not select.select([terminal], [], [], PATIENCE_SECONDS)[0]:
            os.kill(child, signal.SIGKILL)
            sys.exit(f"the terminal fell silent, with these steps left: {steps}")
        try:
            shown = os.read(terminal, 65536)
        except OSError:  # the command has closed the terminal
            break
        if not shown:
            break
        log.write(shown)
        unmatched += shown
        while steps and steps[0] in unmatched:
            unmatched = unmatched.partition(steps.pop(0))[2]
            os.write(terminal, steps.pop(0))
status = os.waitpid(child, 0)[1]
sys.exit(os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status))
