"""One container with no network and no mounts, as a pool of workers. All goes through its standard streams."""

import pickle
import secrets
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, get_type_hints

from msgspec import DecodeError, msgpack

from ..author.upgrade import open_assignment
from ..core.archive import read_paths
from ..core.assignment import Assignment
from ..core.errors import GradekitError
from ..core.report import Report, printable
from ..sandbox import wire
from ..sandbox.fork import NoConfinement
from .contained import Reply
from .image import built_image, find_engine
from .pools import Pool
from .worker import Setup, engine_digest, grade_alone

# Without Landlock, the grader makes each child another user, and must still be able to end it.
OPTIONS = (
    *("--rm", "--interactive", "--network=none", "--log-driver=none", "--security-opt=no-new-privileges"),
    *("--cap-drop=ALL", "--cap-add=SETUID", "--cap-add=SETGID", "--cap-add=KILL"),
)
SECONDS_TO_END = 5


class Container(Executor):
    """Every task takes the Setup first, which is sent only once. Nothing that comes back is unpickled."""

    def __init__(self, engine: list[str], image: str, log: IO[bytes]) -> None:
        self.engine, self.log, self.name = engine, log, f"gradekit-{secrets.token_hex(6)}"
        command = [*engine, "run", *OPTIONS, "--name", self.name, image]
        pipe = subprocess.PIPE
        self.client = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True)
        assert self.client.stdin and self.client.stdout
        self.reader, self.writer = self.client.stdout, self.client.stdin
        self.tasks: dict[int, tuple[Future[Any], Any]] = {}  # With the type of each one's result.
        self.count, self.has_ended, self.lock = 0, False, threading.Lock()

    def start(self, setup: Setup) -> int:
        """Return how many workers it has."""
        try:
            wire.send(self.writer, pickle.dumps(setup))
            workers = msgpack.decode(wire.receive(self.reader), type=int)
        except (OSError, EOFError):
            self.client.wait()
            self.log.seek(0)
            said = printable(self.log.read().decode(errors="replace").strip()[-600:], 600)
            raise GradekitError(f"{self.engine[0]} could not run the container: {said}") from None
        threading.Thread(target=self._take_replies, daemon=True).start()
        return workers

    def submit(self, task: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        future: Future[Any] = Future()
        with self.lock:
            if self.has_ended:
                raise BrokenProcessPool("the container ended")
            self.count += 1
            self.tasks[self.count] = future, get_type_hints(task)["return"]
        with suppress(OSError):  # Then its replies end too, and that fails the future.
            wire.send(self.writer, pickle.dumps((self.count, task, arguments[1:])))
        return future

    def _take_replies(self) -> None:
        with suppress(OSError, EOFError, ValueError, KeyError, DecodeError):
            while True:
                reply = msgpack.decode(wire.receive(self.reader), type=Reply)
                future, kind = self.tasks[reply.number]
                if reply.fault:
                    future.set_exception((NoConfinement if reply.is_unconfinable else GradekitError)(reply.fault))
                else:
                    future.set_result(msgpack.decode(reply.result, type=kind))
                del self.tasks[reply.number]
        with self.lock:
            self.has_ended = True
        for future, _ in self.tasks.values():
            future.set_exception(BrokenProcessPool("the container ended. Has its engine enough memory?"))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """It ends when its input does, so it does not outlive us even if we are killed."""
        with suppress(OSError):
            self.writer.close()
        try:
            self.client.wait(SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            subprocess.run([*self.engine, "rm", "--force", self.name], capture_output=True, check=False)
            self.client.kill()
            self.client.wait()


@contextmanager
def container_pool(setup: Setup, assignment: Assignment, why: str) -> Iterator[Pool]:
    """`why` says what keeps student code from being confined in another way."""
    engine = find_engine(why)
    image, setup = built_image(engine, assignment.settings), setup.to_travel(assignment)
    with tempfile.TemporaryFile() as log, Container(engine, image, log) as container:
        yield Pool(container, setup, container.start(setup))


def grade_in_container(files: list[Path], root: Path, results_count_alone: bool, why: str) -> Report:
    assignment = open_assignment(root)
    assignment.refuse_if_stale()
    uploads = read_paths(files, assignment.settings.limits.file_mb)
    with container_pool(Setup("alone", engine_digest(), root, unconfined=False), assignment, why) as pool:
        try:
            return pool.executor.submit(grade_alone, pool.setup, uploads, results_count_alone).result()
        except BrokenProcessPool as error:
            raise GradekitError(str(error)) from None
