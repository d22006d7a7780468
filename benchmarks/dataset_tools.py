"""Time stats, validate, import and export beside globox and Datumaro: whole processes, in one run."""

import argparse
import shutil
from pathlib import Path

from benchmarks.generated import generated_dataset
from benchmarks.timing import CURATE, measure, print_header, print_row

GLOBOX = "import globox, sys; assert globox.AnnotationSet.from_pascal_voc(sys.argv[1]).nb_boxes()"
DATUMARO = """
import sys, datumaro
from datumaro.plugins.validators import DetectionValidator
source, job, output = sys.argv[1:]
dataset = datumaro.Dataset.import_from(source, "voc_detection")
if job == "validate":
    DetectionValidator().validate(dataset)
else:
    dataset.export(output, job, save_media=True)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="scratch space: 3 GB for 13,000 frames")
    parser.add_argument("--peer-python", required=True, help="a Python with globox and datumaro")
    parser.add_argument("--frames", type=int, default=13_000)
    parser.add_argument("--only", nargs="*", help="names of the jobs to run")
    arguments = parser.parse_args()
    source = generated_dataset(arguments.folder / f"frames-{arguments.frames}", arguments.frames)
    out = arguments.folder / "out"
    # Datumaro knows no class that its label map lacks.
    labels = ("background", "normal", "read", "phone", "sleep", "abnormal")
    (source / "labelmap.txt").write_text("".join(f"{name}:0,0,{n}::\n" for n, name in enumerate(labels)))

    def datumaro(job):
        return "Datumaro", ("-c", DATUMARO, source, job, out)

    jobs = {
        "stats": (("stats", source), "globox, reading only", ("-c", GLOBOX, source / "Annotations")),
        "validate": (("validate", source), *datumaro("validate")),
        "import": (("import", source, "-o", out), *datumaro("voc_detection")),
        "export-coco": (("export", source, "--format", "coco", "-o", out), *datumaro("coco_instances")),
        "export-yolo": (("export", source, "--format", "yolo", "-o", out), *datumaro("yolo")),
        "export-voc": (("export", source, "--format", "voc", "-o", out), *datumaro("voc_detection")),
    }
    print_header("Job", "curate", "Peer", "Its cost", "Times as fast", "By CPU time")
    peers = {}
    for job in arguments.only or jobs:
        words, peer, peer_words = jobs[job]
        shutil.rmtree(out, ignore_errors=True)
        ours = measure(*CURATE, *words)
        shutil.rmtree(out, ignore_errors=True)
        theirs = peers[peer_words] = peers.get(peer_words) or measure(arguments.peer_python, *peer_words)
        ratios = (theirs.seconds / ours.seconds, theirs.cpu_seconds / ours.cpu_seconds)
        print_row(job, ours, peer, theirs, *(f"{ratio:.1f}" for ratio in ratios))
    shutil.rmtree(out, ignore_errors=True)


if __name__ == "__main__":
    main()
