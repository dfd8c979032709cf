"""Waiting for conditions; starting and timing child processes."""
import ctypes
import subprocess
import time


def wait_for(condition, what, timeout_s=20, every_s=0.05):
    """Returns the first true value of condition(). `what` names it if time runs out."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s:.0f} s for {what}")
        time.sleep(every_s)
    return value


def holds_for(condition, seconds, every_s=0.05):
    """Whether condition() stays true for that long. Returns as soon as it is false."""
    deadline = time.monotonic() + seconds
    while condition():
        if time.monotonic() > deadline:
            return True
        time.sleep(every_s)
    return False


def spawn(command, **options):
    """Starts a child that dies with the calling thread, even if that is killed."""
    return subprocess.Popen(["setpriv", "--pdeathsig=KILL", "--", *map(str, command)],
                            stdin=subprocess.DEVNULL, **options)


def cpu_s(process):
    clock = ctypes.c_int()
    if error := ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock)):
        raise OSError(error, f"no CPU clock for process {process.pid}")
    return time.clock_gettime(clock.value)
