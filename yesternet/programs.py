"""Finds the programs that are installed beside Yesternet."""

import shutil
import sysconfig


def find_program(name: str) -> str | None:
    """Return the full path of a program in this Python environment or else on the PATH, or None if there is none.

    The path is a full one because an assistant that is told to run the program does not start in this environment.
    """
    return shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
