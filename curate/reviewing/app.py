"""The App's process: `python -m curate.reviewing.app DATASET`. It ends when its standard input does."""

import errno
import os
import signal
import socket
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from curate.core.errors import CurateError
from curate.reviewing import drafts, messages
from curate.reviewing.database import Database, own_database, users_database
from curate.reviewing.messages import Channel, Start
from curate.reviewing.selection import Selector

if TYPE_CHECKING:
    from curate.reviewing.desk import Desk
    from curate.reviewing.video_desk import VideoDesk

_PORTS_TRIED = 100
_SCAN_SECONDS = 1.0
_LONGEST_PAUSE = 10.0
_SCANNING_SHARE = 0.1  # of one core, at most, goes to looking for changed files


def main() -> None:
    # Whatever a library prints goes to the log, and leaves the pipe to the messages.
    channel = Channel(sys.stdin.buffer, os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)
    signal.signal(signal.SIGTERM, _stop_once)
    try:
        _run(Path(sys.argv[1]), channel)
    except CurateError as error:
        channel.send(messages.Failed(error.message, error.help, error.file, error.line))
    except OSError as error:
        channel.send(
            messages.Failed(error.strerror or str(error), "check the path and its disk", error.filename)
        )
    except KeyboardInterrupt:
        pass
    except Exception:
        traceback.print_exc()
    sys.stderr.flush()
    os._exit(0)  # FiftyOne's exit handlers would wait for the database that has just been stopped


def _stop_once(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # so that the clean-up can finish
    raise KeyboardInterrupt


def _run(root: Path, channel: Channel) -> None:
    incoming = iter(channel)
    asked = next(incoming)
    assert isinstance(asked, Start)
    work = asked.task or Selector(root, asked)
    with ExitStack() as stack:
        private = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="curate-")))
        listener = stack.enter_context(_listen_on(asked.port))
        if asked.database_uri:
            database = stack.enter_context(users_database(asked.database_uri, root))
        else:
            database = stack.enter_context(own_database(root / drafts.DATABASE, private, channel.progress))
        channel.progress("Starting FiftyOne", 0, 0)
        isolate_fiftyone(database, private)
        from pymongo.errors import ConnectionFailure

        from curate.reviewing.desk import Desk
        from curate.reviewing.video_desk import VideoDesk

        with suppress(ConnectionFailure):
            desk = (
                Desk(work, channel.send)
                if isinstance(work, Selector)
                else VideoDesk(root, work, asked.limit, channel.send)
            )
            stack.callback(desk.close)
            loaded = desk.load(channel.progress)
            threading.Thread(target=_listen, args=[incoming, desk], daemon=True).start()
            _open(desk, listener, loaded, channel)
            _follow_folder(desk, database)
        log = root / drafts.DATABASE / "mongod.log" if database.process else None
        raise CurateError("the database has stopped", messages.NOTHING_LOST, log)


def _follow_folder(desk: "Desk | VideoDesk", database: Database) -> None:
    """Pick up what other programs change, for as long as the database runs."""
    pause = _SCAN_SECONDS
    while True:
        time.sleep(pause)
        if database.process and database.process.poll() is not None:
            return
        started = time.thread_time()
        with suppress(CurateError, OSError):  # a file half saved by another program
            desk.follow()
        pause = min(max(_SCAN_SECONDS, (time.thread_time() - started) / _SCANNING_SHARE), _LONGEST_PAUSE)


def _listen(incoming: Iterator[messages.Message], desk: "Desk | VideoDesk") -> None:
    for message in incoming:
        assert isinstance(message, messages.Findings | messages.Learning)
        desk.hear(message)
    os.kill(os.getpid(), signal.SIGTERM)


def _listen_on(port: int) -> socket.socket:
    """A socket on loopback, on `port` or else on the first free one after it."""
    for candidate in range(port, min(port + _PORTS_TRIED, 65536)):
        try:
            return socket.create_server(("127.0.0.1", candidate))
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                raise
    raise CurateError(f"port {port} and those after it are taken", "choose another with --port")


def isolate_fiftyone(database: Database, private: Path) -> None:
    """Keep FiftyOne from the user's own settings, datasets and plugins, and from reporting home."""
    for name in [name for name in os.environ if name.startswith("FIFTYONE_")]:
        del os.environ[name]
    os.environ.update(
        HOME=str(private),
        USERPROFILE=str(private),
        FIFTYONE_DATABASE_URI=database.uri,
        FIFTYONE_DATABASE_NAME=database.name,
        FIFTYONE_DATABASE_ADMIN="false",
        FIFTYONE_DO_NOT_TRACK="true",
        FIFTYONE_PLUGINS_DIR=str(Path(__file__).with_name("plugin")),
        FIFTYONE_PLUGINS_CACHE_ENABLED="true",
        FIFTYONE_SERVER="1",
        FIFTYONE_APP_ENABLE_QUERY_PERFORMANCE="false",
    )


def _open(desk: "Desk | VideoDesk", listener: socket.socket, loaded: int, channel: Channel) -> None:
    from curate.reviewing.server import build_server, run_server

    port = listener.getsockname()[1]
    server = build_server(desk, port)
    url, ticket_url = (f"http://127.0.0.1:{port}/?token={key}" for key in (server.token, server.ticket))
    tally = desk.tally()
    opened = messages.Opened(url, ticket_url, port, tally.frames, tally.frames - tally.accepted, loaded)
    run_server(server, listener, lambda: channel.send(opened))


if __name__ == "__main__":
    main()
