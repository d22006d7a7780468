"""`reports.sqlite`: the latest report of each lesson, for queries over a term."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from curate.core.errors import CurateError
from curate.core.files import check_version

FILE = "reports.sqlite"
VERSION = 1
_OF_LESSON = "video TEXT NOT NULL REFERENCES lessons ON DELETE CASCADE"
_TABLES = {
    "lessons": """video TEXT PRIMARY KEY, students_seen INTEGER, class_size INTEGER, attendance REAL,
        attention REAL, score REAL, grade TEXT, reviewed REAL, seconds REAL, models TEXT, notes TEXT,
        reported_at TEXT""",
    "behaviours": f"{_OF_LESSON}, class TEXT, share REAL, PRIMARY KEY (video, class)",
    "frames": f"""{_OF_LESSON}, frame TEXT, time_seconds REAL, weight REAL, reviewed INTEGER,
        students INTEGER, attention REAL, PRIMARY KEY (video, frame)""",
    "counts": f"{_OF_LESSON}, frame TEXT, class TEXT, students INTEGER, PRIMARY KEY (video, frame, class)",
}


@contextmanager
def _transaction(root: Path) -> Iterator[sqlite3.Connection]:
    path = root / FILE
    try:
        with closing(sqlite3.connect(path.absolute(), timeout=10)) as database, database:
            check_version(database.execute("PRAGMA user_version").fetchone()[0], VERSION, path)
            database.execute("PRAGMA foreign_keys = ON")
            database.execute("PRAGMA secure_delete = ON")  # a withdrawn lesson leaves no bytes behind
            database.execute("BEGIN IMMEDIATE")
            for name, columns in _TABLES.items():
                database.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
            database.execute(f"PRAGMA user_version = {VERSION}")
            yield database
    except sqlite3.Error as error:
        help = "close other programs that have it open, and check its rights; if it is damaged, delete it"
        raise CurateError(f"the stored reports cannot be written: {error}", help, path) from None


def store_reports(root: Path, lessons: Sequence[Mapping[str, Any]], *, whole: bool) -> None:
    """Replace the rows of these lessons, given as `--json` has them; if they are the `whole` dataset, all."""
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    with _transaction(root) as database:
        if whole:
            database.execute("DELETE FROM lessons")
        for lesson in lessons:
            video, frames = lesson["video"], lesson["frames"]
            texts = {"models": ", ".join(lesson["models"]), "notes": " ".join(lesson["notes"])}
            database.execute("DELETE FROM lessons WHERE video = ?", [video])
            _insert(database, "lessons", [{**lesson, **texts, "reported_at": now}])
            shares = lesson["behaviours"].items()
            _insert(database, "behaviours", [{"video": video, "class": c, "share": s} for c, s in shares])
            _insert(database, "frames", [{"video": video, **frame} for frame in frames])
            counts = [
                {"video": video, "frame": frame["frame"], "class": name, "students": count}
                for frame in frames
                for name, count in frame["classes"].items()
            ]
            _insert(database, "counts", counts)


def _insert(database: sqlite3.Connection, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
    columns = [column[1] for column in database.execute(f"PRAGMA table_info({table})")]
    named = [column for column in columns if rows and column in rows[0]]  # the user may have added others
    if named:
        marks = ", ".join(f":{column}" for column in named)
        database.executemany(f"INSERT INTO {table} ({', '.join(named)}) VALUES ({marks})", rows)


def forget_lesson(root: Path, video: str) -> None:
    if (root / FILE).exists():
        with _transaction(root) as database:
            database.execute("DELETE FROM lessons WHERE video = ?", [video])
