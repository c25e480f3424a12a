"""Running pycocoevalcap's jars, so that a Java that fails is an error and never a wrong score.

pycocoevalcap's own wrappers write into site-packages, ignore the exit status and can wait for ever.
"""

import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.scoring.java import WITHOUT_JAVA

# Seconds for one answer. The slowest, METEOR's first, takes about ten.
TIME_LIMIT = 600.0

_OPTIONS = (
    "-Xmx2G",
    # METEOR cannot read its own numbers under a decimal comma, and Turkish lowers "I" to another letter.
    "-Duser.language=en",
    "-Duser.country=US",
    "-Duser.language.format=en",
    "-Duser.country.format=US",
    "-Dfile.encoding=UTF-8",
    # Java logs its own warnings among the answers. Java 8 lacks the option that stops it.
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-Xlog:disable",
    "-XX:-UsePerfData",
    # Scoring is a job of one core, and the garbage collector would take them all.
    "-XX:ActiveProcessorCount=1",
)


class JavaFailed(UserError):
    """One of the jars stopped, hung or answered nonsense."""


@dataclass(frozen=True)
class Jar:
    """A running jar that reads and writes lines."""

    name: str
    process: subprocess.Popen[bytes]
    errors: IO[bytes]

    def ask(self, line: str, answers: int = 1) -> list[str]:
        """Send a line, and return the next `answers` lines that the jar writes."""
        assert self.process.stdin and self.process.stdout
        with self._time_limit():
            # Whatever broke the pipe shows below, as a missing answer.
            with suppress(OSError):
                self.process.stdin.write(line.encode() + b"\n")
                self.process.stdin.flush()
            lines = [self.process.stdout.readline() for _ in range(answers)]
            # A line without its end may be a number that was cut short.
            if not lines[-1].endswith(b"\n"):
                raise self._stopped()
        return [line.decode(errors="replace").strip() for line in lines]

    def convert(self, lines: Sequence[str]) -> list[str]:
        """Send all the lines, let the jar finish, and return exactly one for each."""
        with self._time_limit():
            output, _ = self.process.communicate("".join(f"{line}\n" for line in lines).encode())
            if self.process.returncode:
                raise self._stopped()
        *answers, rest = output.decode(errors="replace").split("\n")
        if rest or len(answers) != len(lines):
            raise self.failure(f"returned {len(answers) + bool(rest)} lines for {len(lines)}")
        return answers

    def failure(self, what: str) -> JavaFailed:
        self.errors.seek(0)
        said = self.errors.read(1 << 16).decode(errors="replace").splitlines()
        said = [line.strip()[:200] for line in said if line.strip()]
        details = f" Java said:\n{listing(said, most=6)}" if said else ""
        return JavaFailed(
            f"{self.name} {what}, so nothing was scored.{details}\n"
            f"Check that Java runs and can have 2 GB of memory, or {WITHOUT_JAVA}."
        )

    def _stopped(self) -> JavaFailed:
        status = self.process.wait()
        return self.failure(
            f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        )

    @contextmanager
    def _time_limit(self) -> Iterator[None]:
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self.process.kill()

        timer = threading.Timer(TIME_LIMIT, expire)
        timer.start()
        try:
            yield
        except JavaFailed:
            if expired.is_set():
                raise self.failure(f"gave no answer in {TIME_LIMIT:g} seconds") from None
            raise
        finally:
            timer.cancel()


@contextmanager
def running(name: str, java: Path, arguments: Sequence[str]) -> Iterator[Jar]:
    # In the plain C locale Java cannot open a jar whose path has an accent.
    environment = {**os.environ, "LC_ALL": "C.UTF-8"}
    # Java lets this variable override its command line.
    if "_JAVA_OPTIONS" in environment:
        environment["_JAVA_OPTIONS"] += " " + " ".join(_OPTIONS)
    # Errors go to a file, because a pipe that nobody reads fills up and blocks Java. Crash reports go
    # to the working folder, so that is a temporary one.
    with (
        tempfile.TemporaryDirectory(prefix="lstm-ls-java-") as folder,
        Path(folder, "errors").open("a+b") as errors,
    ):
        process = subprocess.Popen(
            [java, *_OPTIONS, *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
        )
        try:
            yield Jar(name, process, errors)
        finally:
            # Leaving the process closes its pipes, which fails where unsent input is left in one.
            with suppress(OSError), process:
                process.kill()
            process.wait()
