"""Errors of the engines that run in Java."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from aec.core.errors import InputError, RunError, first_line

INSTALL_JAVA = "`apt install default-jre-headless`, `brew install openjdk` or `conda install openjdk`"

# py4j logs a traceback for each fault that it also raises.
logging.getLogger("py4j").setLevel(logging.CRITICAL)


@contextmanager
def starting_java(engine: str) -> Iterator[None]:
    from py4j.protocol import Py4JError

    if not shutil.which("java"):
        raise InputError(f"{engine} needs Java, and there is no `java` on the PATH. Run {INSTALL_JAVA}.")
    try:
        yield
    except (ValueError, OSError, Py4JError) as error:  # py4j reads a port number from the process's first line.
        raise InputError(
            f"{engine} could not start {shutil.which('java')}. Run `java -version` to see why, "
            f"and check JAVA_HOME and JAVA_TOOL_OPTIONS. To install Java, run {INSTALL_JAVA}."
        ) from error


@contextmanager
def java_call(engine: str) -> Iterator[None]:
    from py4j.protocol import Py4JError

    try:
        yield
    except Py4JError as error:
        raise RunError(
            f"{engine}'s Java process failed or died ({first_line(error)}). "
            "Finished episodes are kept: run the command again to go on."
        ) from error
