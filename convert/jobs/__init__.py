"""Holds the job behind each command. A job parses options and joins reading, stages and writing."""

import gc
import sys


def tune_interpreter() -> None:
    """Set Python up for speed, in a process that does nothing but our jobs."""
    # Entries form no cycles, so collecting after every few hundred of them is wasted time.
    gc.freeze()
    gc.set_threshold(50_000)
    # A thread that compresses or sends needs the interpreter for moments only, and should not wait.
    sys.setswitchinterval(0.0002)
