"""Running the App's process from the command's, and doing the work that it asks for."""

import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from curate.core.errors import CurateError
from curate.core.progress import Progress
from curate.reviewing import drafts, messages
from curate.reviewing.messages import Channel, Message

_QUIET_SECONDS = 2  # Edited frames are validated again once the keys rest this long.
_STOP_SECONDS = 30


@dataclass(frozen=True)
class Hooks:
    """The work that lies above this package, and the caller's ears. `on_conflict` runs in another thread."""

    check: Callable[[list[str] | None], dict[str, list[str]]]
    """The findings of these frames, or of all, as sentences."""
    learn: Callable[[Callable[[str], bool], Progress], str]
    """Train, pre-label the frames that the first argument does not rule out, and say how it went."""
    on_open: Callable[[messages.Opened], None]
    on_conflict: Callable[[str], None]
    progress: Progress


def run_session(root: Path, asked: messages.Start, hooks: Hooks) -> messages.Tally:
    """Serve the App until Ctrl-C, and return how far the review has come."""
    with drafts.review_lock(root):
        (root / drafts.CACHE).mkdir(parents=True, exist_ok=True)
        (root / drafts.CACHE).chmod(0o700)
        session = _Session(root, hooks)
        try:
            with _app_process(root) as channel:
                channel.send(asked)
                session.serve(channel)
        except KeyboardInterrupt:
            if not session.is_open:
                raise
        finally:
            (root / drafts.LINK).unlink(missing_ok=True)
            session.stop_learning()
        return session.tally


@contextmanager
def _app_process(root: Path) -> Iterator[Channel]:
    with (root / drafts.LOG).open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "curate.reviewing.app", str(root)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C comes here, and the App and its database stop in order
        )
    assert process.stdin and process.stdout
    try:
        yield Channel(process.stdout, process.stdin)
    finally:
        try:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
        finally:
            with suppress(AttributeError, OSError):  # no such call on Windows, or nothing left to kill
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            with suppress(OSError):
                process.stdin.close()


class _Session:
    def __init__(self, root: Path, hooks: Hooks) -> None:
        self._root = root
        self._hooks = hooks
        self._jobs: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._showing: Collection[str] = ()
        self._to_check: set[str] = set()
        self._failure: CurateError | None = None
        self._learner: threading.Thread | None = None
        self.tally = messages.Tally(0, 0, 0, 0)
        self.is_open = False

    def serve(self, channel: Channel) -> None:
        """Do the App's jobs until it fails, or Ctrl-C."""
        threading.Thread(target=self._listen, args=[channel], daemon=True).start()
        while True:
            try:
                job = self._jobs.get(timeout=_QUIET_SECONDS if self._to_check else None)
            except queue.Empty:
                self._check(channel, sorted(self._to_check))
                continue
            self._raise_failure()
            match job:
                case messages.Progressed(step, done, total):
                    self._hooks.progress(step, done, total)
                case messages.Opened(url):
                    (self._root / drafts.LINK).write_text(url)
                    self.is_open = True
                    self._hooks.on_open(job)
                    self._check(channel, None)
                case messages.Check(frame_ids):
                    self._to_check.update(frame_ids)
                case messages.Learn():
                    self._learner = threading.Thread(target=self._learn, args=[channel])
                    self._learner.start()

    def stop_learning(self) -> None:
        self._failure = self._failure or CurateError("the review has ended")
        if self._learner:
            self._learner.join()

    def _listen(self, channel: Channel) -> None:
        for message in channel:
            match message:
                case messages.Showing(frame_ids):
                    self._showing = frame_ids
                case messages.Tally():
                    self.tally = message
                case messages.Conflict(text):
                    self._hooks.on_conflict(text)
                case messages.Failed(text, help, file, line):
                    self._failure = CurateError(text, help, file, line)
                case _:
                    self._jobs.put(message)
        log = self._root / drafts.LOG
        last = "".join(log.read_text(errors="replace").strip().splitlines()[-1:]) if log.exists() else ""
        self._failure = self._failure or CurateError(
            f"the App has stopped. {last}".strip(), messages.NOTHING_LOST, log
        )
        self._jobs.put(Message())

    def _raise_failure(self) -> None:
        if self._failure:
            raise self._failure

    def _check(self, channel: Channel, frame_ids: list[str] | None) -> None:
        self._to_check.clear()
        with suppress(CurateError, OSError):  # a frame removed meanwhile is no reason to stop reviewing
            channel.send(messages.Findings(self._hooks.check(frame_ids)))

    def _learn(self, channel: Channel) -> None:
        said = ""

        def report(step: str, done: float, total: float) -> None:
            nonlocal said
            self._raise_failure()
            if (text := f"{step} {done / total:.0%}" if total else step) != said:
                channel.send(messages.Learning(said := text))

        def is_taken(frame_id: str) -> bool:
            return frame_id in self._showing or drafts.draft_path(self._root, frame_id).exists()

        if sys.platform == "linux":  # where this is the thread's own priority: the keys come first
            os.nice(10)
        try:
            outcome = self._hooks.learn(is_taken, report)
        except Exception as error:  # whatever it was, the review goes on
            outcome = f"Learning stopped: {error}"
        channel.send(messages.Learning(outcome, ended=True))
