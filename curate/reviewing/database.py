"""Finding, fetching and running the MongoDB server that FiftyOne needs."""

import asyncio
import hashlib
import importlib.util
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import psutil

from curate.core.errors import CurateError
from curate.core.home import home
from curate.core.progress import Progress, silent

_PACKAGE = "mongodb 8.0.*"
_START_SECONDS = 120
_OWN_SERVER = "give `curate review` a MongoDB of your own with --database-uri"


class Database(NamedTuple):
    """Where FiftyOne is to connect. `process` is None for the user's own server."""

    uri: str
    name: str
    process: "subprocess.Popen[bytes] | None"


def find_mongod() -> Path | None:
    """FiftyOne's copy if it runs here, else the one fetched earlier, else None."""
    spec = importlib.util.find_spec("fiftyone")
    folders = [Path(place, "db") for place in (spec and spec.submodule_search_locations) or ()]
    return next(filter(None, map(_runnable, [*folders, home() / "mongodb"])), None)


def fetch_mongod(progress: Progress = silent) -> Path:
    """A mongod that runs here, downloading conda-forge's into `home()` if there is none.

    It finds its libraries relative to itself, so the folder can be copied to another path.
    """
    from filelock import FileLock

    if found := find_mongod():
        return found
    progress("Downloading MongoDB (110 MB, once)", 0, 0)
    target = home() / "mongodb"
    home().mkdir(parents=True, exist_ok=True)
    with FileLock(home() / "mongodb.lock"), tempfile.TemporaryDirectory(dir=home(), prefix=".") as scratch:
        if not _runnable(target):
            try:
                # In a thread, since the caller's may be running an event loop, as Jupyter's is.
                ThreadPoolExecutor().submit(asyncio.run, _install(Path(scratch))).result()
            except Exception as error:  # py-rattler's errors have no common base
                reason = str(error).strip().partition("\n")[0]
                help = f"run `curate setup` on a connected machine and copy {home()} here, or {_OWN_SERVER}"
                raise CurateError(f"MongoDB could not be downloaded: {reason}", help) from None
            shutil.rmtree(target, ignore_errors=True)
            Path(scratch, "mongodb").rename(target)
    if found := _runnable(target):
        return found
    raise CurateError("MongoDB does not run on this machine; on x86 it needs AVX", _OWN_SERVER, target)


async def _install(scratch: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    records = await solve(
        [os.environ.get("CURATE_CONDA_CHANNEL", "conda-forge")],
        [_PACKAGE],
        gateway=Gateway(cache_dir=scratch / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, scratch / "mongodb", cache_dir=scratch / "packages", show_progress=False)
    for unused in ("bin/mongos", "bin/mongo", "include", "share"):  # half of the size
        path = scratch / "mongodb" / unused
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def _runnable(prefix: Path) -> Path | None:
    mongod = prefix / "bin" / "mongod"
    with suppress(OSError, subprocess.SubprocessError):
        subprocess.run([mongod, "--version"], capture_output=True, check=True, timeout=_START_SECONDS)
        return mongod
    return None


@contextmanager
def own_database(folder: Path, private: Path, progress: Progress = silent) -> Iterator[Database]:
    """Run mongod on the data in `folder`. It listens on a socket in `private`, and on no port.

    The data is only a checkout. If mongod cannot start on it, it starts again without it.
    """
    if os.name != "posix":
        raise CurateError("the built-in database needs Linux or macOS", f"use WSL, or {_OWN_SERVER}")
    mongod = fetch_mongod(progress)
    stop_orphan(folder)
    socket = private / "mongod.sock"
    had_data = folder.exists()
    try:
        process = _start(mongod, folder, socket)
    except CurateError:
        if not had_data:
            raise
        shutil.rmtree(folder)
        process = _start(mongod, folder, socket)
    try:
        yield Database(f"mongodb://{quote(str(socket), safe='')}", "fiftyone", process)
    finally:
        _stop(process.pid)
        process.wait()


@contextmanager
def users_database(uri: str, root: Path) -> Iterator[Database]:
    """A database of our own on the user's server, dropped afterwards: `withdraw` cannot reach it."""
    import pymongo

    name = f"curate_{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}"
    try:
        client: pymongo.MongoClient[Any] = pymongo.MongoClient(uri, serverSelectionTimeoutMS=5000)
        client.drop_database(name)
    except (pymongo.errors.PyMongoError, ValueError) as error:
        reason = str(error).partition(" (configured timeouts")[0]
        raise CurateError(f"the database cannot be used: {reason}", "check --database-uri") from None
    with client:
        try:
            yield Database(uri, name, None)
        finally:
            with suppress(pymongo.errors.PyMongoError):
                client.drop_database(name)


def stop_orphan(folder: Path) -> None:
    """Stop the mongod that a killed review left running on `folder`, if there is one."""
    with suppress(OSError, ValueError, psutil.Error):
        process = psutil.Process(int((folder / "mongod.lock").read_text()))
        command = process.cmdline()
        # The number may have gone to another program since, and the folder may be a copy.
        if folder.samefile(command[command.index("--dbpath") + 1]):
            _stop(process.pid)


def _stop(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        process.terminate()
        deadline = time.monotonic() + 10
        while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.02)
        process.kill()


def _start(mongod: Path, folder: Path, socket: Path) -> "subprocess.Popen[bytes]":
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    log = folder / "mongod.log"
    command = [
        *(str(mongod), "--dbpath", str(folder), "--bind_ip", str(socket), "--nounixsocket"),
        *("--wiredTigerCacheSizeGB", "1", "--setParameter", "diagnosticDataCollectionEnabled=false"),
        # By default the journal takes 200 MB of the dataset's disk.
        *("--wiredTigerEngineConfigString", "log=(file_max=4MB,prealloc=false)"),
    ]
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    deadline = time.monotonic() + _START_SECONDS
    try:
        while b"Waiting for connections" not in log.read_bytes():
            if process.poll() is not None or time.monotonic() > deadline:
                reason = _first_error(log) or f"exit code {process.poll()}"
                raise CurateError(
                    f"the database did not start: {reason}", f"read the log, or {_OWN_SERVER}", log
                )
            time.sleep(0.02)
    except BaseException:
        process.kill()
        process.wait()
        raise
    return process


def _first_error(log: Path) -> str:
    """mongod logs JSON lines, with a severity; the system's loader writes plain ones."""
    for line in log.read_text(errors="replace").splitlines():
        try:
            entry = json.loads(line)
        except ValueError:
            return line
        if entry["s"] in "EF":
            return f"{entry['msg']} {json.dumps(entry.get('attr', ''), ensure_ascii=False)}"
    return ""
