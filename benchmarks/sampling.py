"""Time `curate sample` beside OpenCV, decord, torchcodec and ffmpeg: whole processes, in one run.

The first 8 s of CLIP are looped into ten minutes of 1080p at 25 frames a second. Needs ffmpeg on PATH, and
a Python with decord, torchcodec and OpenCV.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.sampling_peers import PEERS
from benchmarks.timing import CURATE, measure, print_header, print_row

H264 = "-c:v libx264 -preset veryfast -b:v 4M -sc_threshold 0 -g {0} -keyint_min {0} -bf {1}"
H265 = "-c:v libx265 -preset ultrafast -b:v 2M -x265-params keyint=50:min-keyint=50:scenecut=0:log-level=none"
SPARSE = ("opencv_seek", "decord", "torchcodec")


class Case(NamedTuple):
    footage: str
    every: float
    peers: tuple[str, ...]
    options: tuple[str, ...] = ()


# Encoder options, seconds encoded, times looped, files.
FOOTAGE = {
    "lesson": (H264.format(50, 2), 8, 75, 1),
    "no-b-frames": (H264.format(50, 0), 8, 75, 1),
    "h265": (H265, 8, 75, 1),
    "long-gop": (H264.format(250, 2), 10, 60, 1),
    "two-minutes": (H264.format(50, 2), 8, 15, 1),
    "short-files": (H264.format(50, 2), 8, 2, 50),
    "45-minutes": (H264.format(50, 2), 8, 338, 1),
}
CASES = {
    "exact": Case("lesson", 10.6, (*SPARSE, "ffmpeg")),
    "keyframes": Case("lesson", 10.6, ("ffmpeg_keyframes",), ("--keyframes",)),
    "no-b-frames": Case("no-b-frames", 10.6, SPARSE),
    "h265": Case("h265", 10.6, SPARSE),
    "long-gop": Case("long-gop", 10.6, SPARSE),
    "every-second": Case("two-minutes", 1, ("opencv_grab", "decord", "torchcodec", "ffmpeg")),
    "short-files": Case("short-files", 10.6, SPARSE),
}


def ffmpeg(*words):
    return ["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, words)]


def make_footage(clip, folder, name):
    encoder, seconds, loops, files = FOOTAGE[name]
    videos = [folder / f"{name}-{index}.mp4" for index in range(files)]
    if not videos[-1].exists():
        folder.mkdir(parents=True, exist_ok=True)
        part = folder / "part.mp4"
        shape = f"-an -vf scale=1920:1080,setpts=N/25/TB -r 25 -frames:v {seconds * 25} {encoder}"
        subprocess.run(ffmpeg("-i", clip, *shape.split(), part), check=True)
        for video in videos:
            copy = ("-c", "copy", "-metadata", f"title={video.stem}", video)
            subprocess.run(ffmpeg("-stream_loop", loops - 1, "-i", part, *copy), check=True)
    return videos


def command(tool, case, videos, out, peer_python):
    if tool == "curate":
        return [*CURATE, "sample", *videos, "-o", out, "--every", case.every, *case.options]
    if tool in PEERS:
        return [peer_python, Path(__file__).with_name("sampling_peers.py"), tool, case.every, out, *videos]
    only_keys = ("-skip_frame", "nokey") if tool == "ffmpeg_keyframes" else ()
    return ffmpeg(*only_keys, "-i", videos[0], "-vf", f"fps=1/{case.every}", "-q:v", 2, f"{out}/%d.jpg")


def run(tool, case, videos, arguments):
    """The cost, and the number of frames written into an empty folder."""
    with tempfile.TemporaryDirectory(dir=arguments.folder) as out:
        return measure(*command(tool, case, videos, out, arguments.peer_python)), len(
            list(Path(out).rglob("*.jpg"))
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="a lesson's video")
    parser.add_argument("folder", type=Path, help="where the generated videos are kept (1.7 GB)")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--repeats", type=int, default=3, help="the quickest run counts")
    arguments = parser.parse_args()
    print_header("Case", "Tool", "Cost", "Frames", "Times curate's time")
    for name in arguments.cases:
        case = CASES[name]
        videos = make_footage(arguments.clip, arguments.folder, case.footage)
        tools = ("curate", *case.peers)
        # Tools take turns, so that a busy spell does not fall on one of them.
        rounds = [[run(tool, case, videos, arguments) for tool in tools] for _ in range(arguments.repeats)]
        best = [min(runs) for runs in zip(*rounds, strict=True)]
        for tool, (cost, frames) in zip(tools, best, strict=True):
            print_row(name, tool, cost, frames, f"{cost.seconds / best[0][0].seconds:.1f}")


if __name__ == "__main__":
    main()
