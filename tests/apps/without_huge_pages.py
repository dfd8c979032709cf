"""Runs a command with transparent huge pages off for its process alone."""
import ctypes
import os
import sys

PR_SET_THP_DISABLE = 41

if __name__ == "__main__":
    arguments = map(ctypes.c_ulong, (1, 0, 0, 0))
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_THP_DISABLE, *arguments) != 0:
        sys.exit(f"cannot turn huge pages off: {os.strerror(ctypes.get_errno())}")
    os.execvp(sys.argv[1], sys.argv[1:])
