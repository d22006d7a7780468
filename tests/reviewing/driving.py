"""A real `curate review` process, and a Chromium tab that uses it as a person would."""

import re
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from lxml import etree

from curate.dataset import Dataset
from curate.formats.predictions import Prediction
from curate.reviewing.documents import sample_id

SAMPLE_DATA = Path(__file__).parents[2] / "sample_data"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
CHROMIUM_FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run", "--enable-unsafe-swiftshader"),
]
FRAME_WIDTH = 1280
PATIENCE_SECONDS = 90  # for a slow machine; nothing waits this long when all is well


def wait_for(condition, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def xml_boxes(path):
    """(name, xmin, ymin, xmax, ymax) of each object, read without the product's code."""
    return [
        (
            box.findtext("name"),
            *(float(box.findtext(f"bndbox/{e}")) for e in ("xmin", "ymin", "xmax", "ymax")),
        )
        for box in etree.parse(path).iterfind("object")
    ]


def turn_into_prediction(root, frame_id, name=None):
    """Offer a frame's annotation as its pre-labels instead, under one class `name` if given."""
    dataset = Dataset(root)
    document = dataset.open_annotation(frame_id)
    boxes = replace(document.boxes, score=np.linspace(0.3, 0.95, len(document.boxes)))
    if name:
        boxes = replace(boxes, names=np.full(len(boxes), name, object))
    dataset.write_prediction(frame_id, Prediction("test", document.size_wh, boxes))
    document.path.unlink()


class Review:
    """`curate review`, with its output in a pipe, once it has printed its link."""

    def __init__(self, root, *options, env=None):
        self.root = root
        command = [sys.executable, "-m", "curate", "review", root, "--no-browser", "--port", "0", *options]
        self.process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=env
        )
        self.output = ""
        while not (link := re.search(r"(http://127\.0\.0\.1:(\d+))/\?token=(\S+)\n", self.output)):
            line = self.process.stdout.readline()
            assert line, self.output
            self.output += line
        self.url, self.origin, self.port = link[0].strip(), link[1], int(link[2])
        self.cookie = f"curate-review-{self.port}={link[3]}"
        self.children = psutil.Process(self.process.pid).children(recursive=True)

    def child(self, word):
        return next(child for child in self.children if word in " ".join(child.cmdline()))

    def survivors(self):
        alive = (child for child in self.children if child.is_running())
        return [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]

    def wait(self):
        """The exit code."""
        self.output += self.process.stdout.read()
        assert "Traceback" not in self.output, self.output
        return self.process.wait()

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return self.wait()


class Tab:
    def __init__(self, context, review):
        self.review = review
        self.page = context.new_page()
        self.page.set_default_timeout(PATIENCE_SECONDS * 1000)
        self.page.goto(review.url)
        self.page.wait_for_selector("#curate-progress")

    @property
    def tiles(self):
        return self.page.locator('[data-cy="fo-grid"] [data-cy="looker"]')

    def tile(self, position):
        """In reading order, which is not the page's once the grid has been scrolled."""
        wait_for(lambda: self.tiles.count() > position)
        places = self.tiles.evaluate_all(
            "all => all.map(t => t.getBoundingClientRect()).map(r => [r.y, r.x])"
        )
        return self.tiles.nth(places.index(sorted(places)[position]))

    def wait_for_note(self, text):
        self.page.locator("#curate-note", has_text=text).wait_for()

    def show_view(self, name):
        self.close_frame()
        chooser = self.page.locator('[data-cy="saved-views-selection"]')
        if name not in chooser.inner_text():
            old = self.page.query_selector('[data-cy="spotlight-section-forward"]')
            chooser.click()
            self.page.get_by_role("option").filter(has_text=name).click()
            chooser.filter(has_text=name).wait_for()
            wait_for(lambda: not (old and old.is_visible()))
        self.tiles.first.wait_for()

    def close_frame(self):
        modal = self.page.locator('[data-cy="modal"]')
        if modal.count():
            self.page.mouse.click(5, 5)
            modal.wait_for(state="detached")
            self.page.wait_for_timeout(300)  # the grid scrolls to the frame that was open

    def open_frame(self, frame_id):
        self.show_view("All frames")
        self.tile(list(Dataset(self.review.root).frames).index(frame_id)).click()
        self.page.wait_for_url(f"**id={sample_id(frame_id)}*")
        self.wait_for_editor()

    def wait_for_editor(self):
        self.page.wait_for_selector('[data-cy^="annotate-label-"]')
        self.page.wait_for_selector('[data-cy="lighter-sample-image"]')
        self.page.wait_for_timeout(500)  # the canvas tells nobody when it has drawn

    def listed_classes(self):
        """The class of each box in the editor's list."""
        return sorted(self.page.locator('[data-cy^="annotate-label-"]').all_inner_texts())

    def point_at(self, x, y):
        """Move the pointer to a pixel of the open frame."""
        shown = self.page.locator('[data-cy="lighter-sample-image"]').bounding_box()
        scale = shown["width"] / FRAME_WIDTH
        self.page.mouse.move(shown["x"] + x * scale, shown["y"] + y * scale, steps=3)

    def point_at_box(self, box):
        self.point_at(*middle(box))

    def click_box(self, box):
        self.point_at_box(box)
        self.page.mouse.down()
        self.page.mouse.up()
        self.page.get_by_text("Edit Detection").wait_for()

    def drag(self, start, end):
        self.point_at(*start)
        self.page.mouse.down()
        self.point_at(*end)
        self.page.mouse.up()

    def tick(self, index):
        self.tile(index).hover()
        self.tile(index).locator('[data-cy="looker-checkbox-"]').click()

    def press(self, key):
        self.page.keyboard.press(key)

    def save(self, key):
        """Press a key, and wait until the server has answered it."""
        with self.answer():
            self.press(key)

    def answer(self):
        return self.page.expect_response(lambda response: '"action"' in (response.request.post_data or ""))


def middle(box):
    _, left, top, right, bottom = box
    return (left + right) / 2, (top + bottom) / 2


def front_row(boxes):
    """Indices of the three lowest boxes, whose middles no other box covers."""
    return sorted(range(len(boxes)), key=lambda index: -boxes[index][4])[:3]
