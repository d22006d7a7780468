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

SAMPLE_DATA = Path(__file__).parents[2] / "sample_data"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
CHROMIUM_FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run", "--enable-unsafe-swiftshader"),
]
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

    def show_view(self, name):
        self.close_frame()
        self.page.click('[data-cy="saved-views-selection"]')
        self.page.get_by_role("option").filter(has_text=name).click()
        self.page.wait_for_timeout(500)

    def close_frame(self):
        self.page.keyboard.press("Escape")

    def press(self, key):
        self.page.keyboard.press(key)
