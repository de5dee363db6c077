"""A child process that simulates, so that a crash or a hang can be traced to its row."""

import contextlib
import logging
import mmap
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from abcrf_local.config.document import Config
from abcrf_local.errors import AbclocalError, InputError
from abcrf_local.parallel.cores import SINGLE_THREADED
from abcrf_local.simulation.execution.batches import BatchSimulator, Failure, Task, TaskResult
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.simulation.provenance import definition_changes
from abcrf_local.tables.table import Definition

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.2
_IDLE_SECONDS = 600  # on a Dask cluster, nobody ends the children of a killed client
_NO_ROW = -1
_START = (
    "import gc; gc.set_threshold(200_000); "  # or it runs all the time while the libraries load
    f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import Path, serve; "
    "serve(int(sys.argv[1]), Path(sys.argv[2]))"
)
_MAX_SHIPPED_BYTES = 1_000_000


@dataclass(frozen=True)
class Recipe:
    """What another process, perhaps on another machine, needs to build the same plan."""

    config: Config
    seed: int
    only: str | None
    purpose: str
    definition: Definition
    files: dict[Path, bytes]  # plugins and small inputs, for machines without the config's folder

    @classmethod
    def of(cls, plan: SimulationPlan) -> "Recipe":
        config = plan.config
        files = {
            file.relative_to(config.folder): file.read_bytes()
            for file in {file for model in plan.all_models for file in model.files}
            if Path(os.path.normpath(file)).is_relative_to(config.folder)
            and file.stat().st_size <= _MAX_SHIPPED_BYTES
        }
        return cls(config, plan.seed, plan.only, plan.purpose, plan.definition, files)

    def build(self, scratch: Path) -> SimulationPlan:
        config = self.config
        if not all((config.folder / name).exists() for name in self.files):
            config = replace(config, path=scratch / config.path.name)
            for name, content in self.files.items():
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_bytes(content)
        plan = SimulationPlan(config, self.seed, self.only, self.purpose)
        if changes := definition_changes(self.definition, plan.definition):
            raise InputError(
                f"{config.name}: a worker on {socket.gethostname()} sees other models than this "
                f"run started with ({changes}); leave the files alone while a run lasts"
            )
        return plan


class Worker:
    """The parent's end. A child that has died or hung is replaced at the next task."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self._child: _Child | None = None
        self._closed = False
        self._lock = threading.Lock()  # `close` comes from another thread than `run`
        self._has_warned = False

    def run(self, task: Task) -> TaskResult:
        for _ in range(2):  # an idle child may have left, or been killed through no row's fault
            with self._lock:
                if self._closed:
                    raise AbclocalError("the run has stopped")
                child = self._child = self._child or _Child(self.recipe)
            child.marker[0] = _NO_ROW
            try:
                child.send(task)
                reply = self._await_reply(child, task)
            except (EOFError, ConnectionError):
                reply = _describe_death(child.process.wait())
            if isinstance(reply, TaskResult):
                return reply
            self._stop_child()
            if isinstance(reply, AbclocalError):
                raise reply
            if child.marker[0] != _NO_ROW:
                return TaskResult(None, failure=Failure(child.marker[0], reply))
        raise AbclocalError(f"a worker could not load the models: {reply}")

    def _await_reply(self, child: "_Child", task: Task) -> TaskResult | AbclocalError | str:
        offset, since = _NO_ROW, time.monotonic()
        while not child.connection.poll(_WATCH_SECONDS):
            if child.process.poll() is not None:  # a process that it forked holds the pipe open
                raise EOFError
            if child.marker[0] != offset or offset == _NO_ROW:
                offset, since = child.marker[0], time.monotonic()
                continue
            waited = time.monotonic() - since
            if waited > task.timeout:
                return f"it hung: no result after {task.timeout:g} s (--timeout changes this limit)"
            if waited > task.patience and not self._has_warned:
                self._has_warned = True
                row = task.rows[offset] + 1
                log.warning(
                    f"warning: row {row} has run for {waited:.0f} s and may be hung; --replay {row}"
                    f" shows it. The run stops at {task.timeout:g} s, which --timeout changes."
                )
        return child.connection.recv()

    def close(self) -> None:
        self._closed = True
        self._stop_child()

    def _stop_child(self) -> None:
        with self._lock:
            if self._child is not None:
                self._child.kill()
                self._child = None


class _Child:
    """A fresh interpreter: forking is unsafe once a plugin has started threads."""

    def __init__(self, recipe: Recipe) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="abclocal-", ignore_cleanup_errors=True)
        Path(self.scratch.name, "marker").write_bytes(bytes(8))
        self.marker = _open_marker(Path(self.scratch.name))
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-c", _START, str(theirs.fileno()), self.scratch.name, *sys.path],
                stdin=subprocess.PIPE,  # never written to: its end tells the child that we died
                stdout=2,  # a plugin's prints must not mix with results
                pass_fds=[theirs.fileno()],
                env=os.environ | SINGLE_THREADED,
                start_new_session=True,
            )
        ours.setblocking(True)
        self.connection = Connection(ours.detach())
        self._recipe: Recipe | None = recipe

    def send(self, task: Task) -> None:
        if self._recipe is not None:
            self.connection.send(self._recipe)
            self._recipe = None
        self.connection.send(task)

    def kill(self) -> None:
        """End the child, and any program that it started."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        self.scratch.cleanup()


def _open_marker(scratch: Path) -> Any:
    """One integer in shared memory, which outlives the child that writes it."""
    with (scratch / "marker").open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 8)).cast("q")


def _describe_death(status: int) -> str:
    if status >= 0:
        return f"its worker process exited with status {status}"
    hint = ", perhaps for lack of memory" if -status == signal.SIGKILL else ""
    return f"its worker process died of signal {-status} ({signal.strsignal(-status)}){hint}"


def serve(descriptor: int, scratch: Path) -> None:
    """The child's end."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_die_with_parent, args=(lifeline, scratch), daemon=True).start()
    tempfile.tempdir = str(scratch)  # so that a killed simulation leaves no files behind
    logging.getLogger("abcrf_local").setLevel(logging.ERROR)  # the parent has said it all
    connection, marker = Connection(descriptor), _open_marker(scratch)
    with contextlib.suppress(EOFError, ConnectionError):
        try:
            simulator = BatchSimulator(connection.recv().build(scratch / "config"), marker)
            while connection.poll(_IDLE_SECONDS):
                batch = simulator.run(connection.recv())
                marker[0] = _NO_ROW
                sys.stdout.flush()
                connection.send(batch)
        except AbclocalError as error:
            connection.send(error)
            while connection.recv():  # until the parent, having read it, ends this process
                pass
    _leave(scratch)


def _die_with_parent(lifeline: int, scratch: Path) -> None:
    os.read(lifeline, 1)
    _leave(scratch)


def _leave(scratch: Path) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)
