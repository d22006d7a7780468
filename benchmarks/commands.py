"""Time every command and its library function, and the App's load, on 13, 1,300 and 13,000 frames.

A command's time is its whole process. A function's is the call alone, with the libraries that it loads.
Each run gets a fresh copy of the dataset. Needs the `test` extra, ffmpeg and Chromium.
"""

import argparse
import os
import shutil
import sys
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import curate
from benchmarks.generated import generated_dataset, looped_video
from benchmarks.review import family_megabytes, open_tab
from benchmarks.timing import CURATE, Cost, measure, print_header, print_row
from curate.core.home import shipped
from curate.dataset import Dataset
from tests.reviewing.driving import Review

CALL = """
import pathlib, time, curate
def stop(opened): raise KeyboardInterrupt
started = time.perf_counter()
curate.{}
pathlib.Path("seconds").write_text(str(time.perf_counter() - started))
"""
GLOBOX = "import globox; assert globox.AnnotationSet.from_pascal_voc('d/Annotations').nb_boxes()"
DATUMARO = """
import datumaro
from datumaro.plugins.validators import DetectionValidator
dataset = datumaro.Dataset.import_from("d", "voc_detection")
{}
"""
MOST_FRAMES_FOR_DATUMARO = 1300  # it would take half an hour for more
MODEL_SHARE = 0.002
VIDEO_SHARE = 0.1


class Job(NamedTuple):
    words: str
    call: str
    """Both run in a folder where `d` is a copy of the input, and `../model` a trained model."""
    input: str = "labelled"
    peer: str | None = None


def export_job(format, datumaro_format):
    peer = DATUMARO.format(f"dataset.export('out', '{datumaro_format}', save_media=True)")
    return Job(f"export d --format {format} -o out", f"export('d', 'out', format='{format}')", peer=peer)


JOBS = [
    Job("status d", "status('d')"),
    Job("sample d/lesson.mp4 -o out --every 1", "sample('d/lesson.mp4', 'out', every=1)", "filmed"),
    Job("import d -o out", "import_('d', 'out')", peer=export_job("voc", "voc_detection").peer),
    Job("validate d", "validate('d')", peer=DATUMARO.format("DetectionValidator().validate(dataset)")),
    Job("stats d", "stats('d')", peer=GLOBOX),
    Job("stats d --html out.html", "stats('d', html='out.html')"),
    Job("anchors d", "anchors('d')"),
    Job("classes d --rename read=study", "classes('d', rename={'read': 'study'})"),
    Job("undo d", "undo('d')", "renamed"),
    Job("split d", "split('d')"),
    export_job("voc", "voc_detection"),
    export_job("coco", "coco_instances"),
    export_job("yolo", "yolo"),
    Job("withdraw d lesson000 --yes", "withdraw('d', 'lesson000')"),
    Job("prelabel d", "prelabel('d')", "unlabelled"),
    Job("prelabel d --model ../model", "prelabel('d', model='../model')", "unlabelled"),
    Job("train d --steps 30", "train('d', steps=30)", "few"),
    Job("audit d --steps 30", "audit('d', steps=30)", "few"),
    Job("eval d --predictions d/Annotations", "eval('d', predictions='d/Annotations')"),
    Job("review d", "review('d', port=0, browser=False, on_open=stop)"),
    Job("report d --class-size 36", "report('d', class_size=36)"),
    Job("segments d", "segments('d')"),
    Job("clips d --every 300", "clips('d', every=300)", "filmed"),
    Job("setup", "setup()", "none"),
    Job("demo out --no-review", "demo('out', review=False)", "none"),
]


def linked_copy(source, target):
    """curate replaces files and never rewrites them, so links are as good as copies."""
    shutil.rmtree(target, ignore_errors=True)
    return shutil.copytree(source, target, copy_function=os.link)


def make_inputs(folder, frames):
    if (folder / ".finished").exists():
        return
    labelled = generated_dataset(folder / "labelled", frames)
    curate.import_(labelled, labelled, pattern="{video}_{number}", interval_seconds=5)
    # Datumaro knows no class that its label map lacks.
    names = ["background", *curate.classes(labelled).classes]
    (labelled / "labelmap.txt").write_text("".join(f"{name}:0,0,{n}::\n" for n, name in enumerate(names)))
    curate.classes(linked_copy(labelled, folder / "renamed"), rename={"read": "study"})
    few = generated_dataset(folder / "few", max(round(MODEL_SHARE * frames), 2))
    linked_copy(few / "JPEGImages", folder / "unlabelled/JPEGImages")
    filmed = folder / "filmed"
    curate.sample(looped_video(filmed / "lesson.mp4", max(VIDEO_SHARE * frames, 13)), filmed, every=5)
    (filmed / "Annotations").mkdir(exist_ok=True)
    for id in Dataset(filmed).frames:
        shutil.copy(few / "Annotations/lesson000_000.xml", filmed / f"Annotations/{id}.xml")
    (folder / "none").mkdir(exist_ok=True)
    (folder / ".finished").touch()


def time_review():
    """To the printed link, and from there to the first tiles."""
    started = time.perf_counter()
    review = Review(Path("d").absolute())
    linked = time.perf_counter()
    try:
        with open_tab(review) as (_, seconds):
            return f"{Cost(linked - started, 0, family_megabytes(review))}; App {seconds:.1f} s"
    finally:
        review.stop()


@cache
def time_peer(python, code, frames):
    """Once for each size, since two jobs may have the same peer."""
    return measure(python, "-c", code)


def time_job(job, inputs, frames, peer_python):
    def fresh():
        for name in ("d", "out"):
            shutil.rmtree(name, ignore_errors=True)
        linked_copy(inputs / job.input, "d")
        os.sync()

    fresh()
    command = time_review() if job.words == "review d" else measure(*CURATE, *job.words.split())
    fresh()
    measure(sys.executable, "-c", CALL.format(job.call))
    function, peer = f"{float(Path('seconds').read_text()):.2f} s", ""
    if job.peer and peer_python and (job.peer == GLOBOX or frames <= MOST_FRAMES_FOR_DATUMARO):
        fresh()
        theirs = time_peer(peer_python, job.peer, frames)
        name = "globox" if job.peer == GLOBOX else "Datumaro"
        peer = f"{name}: {theirs}, {theirs.seconds / command.seconds:.1f}x"
    print_row(f"`{job.words}`", command, function, peer)


def compare_start_up():
    commands = (
        [*CURATE, "stats", shipped("sample_data") / "labelled"],
        [sys.executable, "-c", "import numpy, lxml.etree, rich"],
    )
    ours, bare = map(
        min, zip(*([measure(*words).seconds for words in commands] for _ in range(15)), strict=True)
    )
    print(f"stats on the sample: {ours:.3f} s, {ours / bare:.1f}x a bare import of NumPy, lxml and rich")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="scratch space: 3 GB")
    parser.add_argument("--peer-python", help="a Python with globox and datumaro")
    parser.add_argument("--frames", type=int, nargs="+", default=[13, 1300, 13_000])
    parser.add_argument("--only", nargs="+", metavar="COMMAND")
    arguments = parser.parse_args()
    folder = arguments.folder.absolute()
    compare_start_up()
    measure(*CURATE, "setup")
    if not (folder / "model").exists():
        teaching = shutil.copytree(
            shipped("sample_data") / "labelled", folder / "teaching", dirs_exist_ok=True
        )
        (teaching / "Models" / curate.train(teaching, steps=120).model).rename(folder / "model")
    (folder / "work").mkdir(exist_ok=True)
    os.chdir(folder / "work")
    for frames in arguments.frames:
        make_inputs(folder / f"inputs-{frames}", frames)
        print()
        print_header(f"{frames:,} frames", "Command", "Function", "Peer, and its time over the command's")
        for job in JOBS:
            wanted = job.words.split()[0] in (arguments.only or [job.words.split()[0]])
            if wanted and (job.input != "none" or frames == arguments.frames[0]):
                time_job(job, folder / f"inputs-{frames}", frames, arguments.peer_python)


if __name__ == "__main__":
    main()
