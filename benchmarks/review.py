"""`curate review`: loading beside FiftyOne's VOC importer, and the time from a key to its effect.

    python -m benchmarks.review SCRATCH [--frames 1300] [--no-peer]

Needs the `test` extra and Chromium on PATH. Frames have 36 boxes; half of them wait for review.
"""

import argparse
import os
import shutil
import signal
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.generated import generated_dataset
from benchmarks.timing import print_header, print_row
from curate.dataset import Dataset
from curate.reviewing.app import isolate_fiftyone
from curate.reviewing.database import own_database
from curate.reviewing.messages import Start
from curate.reviewing.selection import Selector
from tests.reviewing.driving import CHROMIUM, CHROMIUM_FLAGS, Review, Tab

signal.signal(signal.SIGINT, signal.default_int_handler)  # or a background job could not stop its reviews
REPEATS = 10
# From the next key's press to the first painted frame in which `condition` holds. In it, `before` is what
# `watched` was at the start.
WATCH_KEY = """
let onKey;
addEventListener("keydown", (event) => onKey?.(event.timeStamp), true);
window.watchKey = ([condition, watched]) => {
  const before = eval(watched);
  window.lag = new Promise((resolve) => (onKey = (pressed) => {
    const painted = () => resolve(performance.now() - pressed);
    const check = () => (eval(condition) ? setTimeout(painted) : requestAnimationFrame(check));
    requestAnimationFrame(check);
  }));
};
"""


@contextmanager
def timed(what):
    started, seconds = time.perf_counter(), []
    yield seconds
    seconds.append(time.perf_counter() - started)
    print_row(what, f"{seconds[0]:.2f} s")


def compare_loading(root):
    """Both into the same server, in one process, once FiftyOne is imported."""
    with tempfile.TemporaryDirectory() as folder, own_database(Path(folder, "db"), Path(folder)) as database:
        isolate_fiftyone(database, Path(folder))
        import fiftyone as fo

        from curate.reviewing.desk import Desk

        fo.config.show_progress_bars = False
        fo.list_datasets()
        with timed("Load: curate") as ours:
            Desk(Selector(root, Start(0)), lambda message: None).load()
        with timed("Load: FiftyOne's VOC importer") as theirs:
            paths = {"data_path": "JPEGImages", "labels_path": "Annotations"}
            fo.Dataset.from_dir(str(root), fo.types.VOCDetectionDataset, **paths)
        print_row("Ratio", f"{theirs[0] / ours[0]:.1f}x")


def time_keys(tab, what, presses):
    """Each press is a key, and the two arguments of `watchKey`."""
    lags = []
    for key, *watch in presses:
        tab.page.evaluate("watch => watchKey(watch)", watch)
        tab.press(key)
        lags.append(tab.page.evaluate("window.lag") / 1000)
        tab.page.wait_for_timeout(700)
    print_row(what, f"{statistics.median(lags):.2f} s, at worst {max(lags):.2f} s")


@contextmanager
def open_tab(review):
    """A tab, and the seconds from the link to its first tiles."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)
        context = browser.new_context(viewport={"width": 1440, "height": 900})
        context.add_init_script(WATCH_KEY)
        started = time.perf_counter()
        tab = Tab(context, review)
        tab.tiles.first.wait_for()
        yield tab, time.perf_counter() - started


def family_megabytes(review):
    """The command, the App's server and the database together."""
    return sum(p.memory_info().rss for p in [psutil.Process(review.process.pid), *review.children]) / 2**20


def use_the_app(review):
    note = 'document.getElementById("curate-note").textContent'
    with open_tab(review) as (tab, seconds):
        print_row("Link to the first tiles", f"{seconds:.2f} s")
        tab.tile(0).click()
        tab.wait_for_editor()
        waiting = [id for id, frame in Dataset(review.root).frames.items() if not frame.annotation]
        tab.point_at(640, 515)
        listed = "[...document.querySelectorAll('[data-cy^=annotate-label-]')].map(e => e.textContent).join()"
        tab.save("1")
        changed = f"{listed} !== before"
        time_keys(tab, "Digit, until shown", [("21"[n % 2], changed, listed) for n in range(REPEATS)])
        saved = f'{note}.includes("Saved")'
        time_keys(tab, "Digit, until on disk", [("21"[n % 2], saved, "0") for n in range(REPEATS)])
        opened = [("Enter", f'{note}.startsWith("{id}")', "0") for id in waiting[1 : REPEATS + 1]]
        time_keys(tab, "Enter, until the next frame", opened)
        with timed("Open the crops of a class (a quarter of the boxes)"):
            tab.show_view("Crops 2")
        tab.tile(0).hover()
        caption = "document.querySelector('[data-cy=looker]:hover').textContent"
        presses = [("32"[n % 2], f"{caption} !== before", caption) for n in range(REPEATS)]
        time_keys(tab, "Digit on a crop, until shown", presses)
    print_row("Memory, without the browser", f"{family_megabytes(review):.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--frames", type=int, default=1300)
    parser.add_argument("--no-peer", action="store_true", help="skip the comparison of loading")
    options = parser.parse_args()
    source = generated_dataset(options.scratch.resolve() / f"frames-{options.frames}", options.frames)
    root = source.with_name("under-review")
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(source, root, copy_function=os.link)  # files are only ever replaced, never rewritten
    Dataset(root).use_classes("states")
    (root / "Predictions").mkdir()
    for path in sorted((root / "Annotations").iterdir())[::2]:
        path.rename(root / "Predictions" / path.name)

    print_header(f"{options.frames:,} frames", "Time")
    with timed("Command to link, first time"):
        review = Review(root)
    review.stop()
    with timed("Command to link, again"):
        review = Review(root)
    try:
        use_the_app(review)
    finally:
        review.stop()
    if not options.no_peer:
        compare_loading(source)
    sys.stdout.flush()
    os._exit(0)  # FiftyOne's exit handlers would wait for the database that has just been stopped


if __name__ == "__main__":
    main()
