"""Plant faults in a labelled set, and count how many of them lead the ranking of `curate audit`.

5% of the boxes get another class and 5% are removed. cleanlab's ObjectLab (`pip install cleanlab`) ranks
the same out-of-fold predictions.
"""

import argparse
import shutil
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from cleanlab.object_detection import rank

from curate.core.geometry import iou
from curate.core.progress import silent
from curate.dataset import Dataset
from curate.models.budget import usual_steps
from curate.workflows.audit import ask_models, rank_suspects
from curate.workflows.labelled_frames import read_labelled_frames

SHARE = 0.05


def plant(root, seed):
    """Returns the faults, each as (frame, kind, xyxy)."""
    dataset, random = Dataset(root), np.random.default_rng(seed)
    table = dataset.read_annotations()
    boxes, count = table.boxes, round(SHARE * len(table.boxes))
    chosen = random.choice(len(boxes), 2 * count, replace=False)
    kinds = dict(zip(chosen.tolist(), ["wrong-class"] * count + ["missing-box"] * count, strict=True))
    documents = [dataset.open_annotation(id) for id in table.ids]
    for row in sorted(kinds, reverse=True):
        document, index = documents[boxes.frame[row]], int(row - table.starts[boxes.frame[row]])
        if kinds[row] == "missing-box":
            document.remove(index)
        else:
            document.set_name(index, str(random.choice(sorted(set(boxes.names) - {boxes.names[row]}))))
    with dataset.change("planted faults") as change:
        for document in documents:
            change.save(document)
    return [(table.ids[boxes.frame[row]], kind, boxes.xyxy[row]) for row, kind in kinds.items()]


def object_lab(table, opinions, **thresholds):
    """Every box that ObjectLab doubts, worst first."""
    classes, codes = table.boxes.class_codes()
    labels, predictions, found = [], [], []
    for index, id in enumerate(table.ids):
        rows = slice(*table.starts[index : index + 2])
        labels.append({"bboxes": table.boxes.xyxy[rows], "labels": codes[rows]})
        boxes = opinions[id].found
        scored = np.column_stack([boxes.xyxy, boxes.score * boxes.class_score])
        predictions.append(np.empty(len(classes), object))
        for code, name in enumerate(classes):
            predictions[-1][code] = scored[boxes.names == name]
        found.append(np.vstack(predictions[-1])[:, :4])
    inputs = {"labels": labels, "predictions": predictions}
    annotated = [label["bboxes"] for label in labels]
    kinds = {
        "missing-box": (rank.compute_overlooked_box_scores(**inputs, **thresholds), found),
        "wrong-class": (rank.compute_swap_box_scores(**inputs, **thresholds), annotated),
        "loose-box": (rank.compute_badloc_box_scores(**inputs), annotated),
    }
    doubts = [
        (quality, (id, kind, xyxy))
        for kind, (qualities, edges) in kinds.items()
        for id, of_frame, frame_edges in zip(table.ids, qualities, edges, strict=True)
        for quality, xyxy in zip(of_frame, frame_edges, strict=True)
        if quality < 1
    ]
    return [suspect for _, suspect in sorted(doubts, key=lambda doubt: doubt[0])]


def rankings(root, no_clock):
    dataset, started = Dataset(root), time.process_time()
    labelled = read_labelled_frames(dataset, dataset.labelled_ids(), silent)
    steps = usual_steps(len(labelled.table.boxes)) if no_clock else None
    opinions = ask_models(dataset, labelled, None, steps, silent)
    print(f"audited {len(labelled.table)} frames in {time.process_time() - started:.0f} CPU s", flush=True)
    ours = [(s.frame, s.kind, np.array(s.xyxy)) for s in rank_suspects(dataset, labelled, opinions)]
    # ObjectLab trusts only scores over 0.95, which these models never give, so it also runs with lower bars.
    lowered = {
        f"ObjectLab, bar {bar}": object_lab(labelled.table, opinions, high_probability_threshold=bar)
        for bar in (0.7, 0.6, 0.5, 0.4)
    }
    return {"curate audit": ours, "ObjectLab": object_lab(labelled.table, opinions)} | lowered


def among(items, others):
    """For each item, whether `others` has one of its kind at its place."""
    places = defaultdict(list)
    for frame, kind, xyxy in others:
        places[frame, kind].append(xyxy)
    return np.array(
        [any(iou(xyxy, o) >= 0.5 for o in places[frame, kind]) for frame, kind, xyxy in items], bool
    )


def report(faults, before, after):
    print(f"{len(faults)} faults; the share found among as many top suspects")
    print(f"{'':22}{'new suspects':>14}{'swapped':>9}{'removed':>9}{'all suspects':>14}")
    swapped = np.array([kind == "wrong-class" for _, kind, _ in faults])
    for name, suspects in after.items():
        old = among(suspects, before[name][: len(before["curate audit"])])
        hit = among(faults, [s for s, seen in zip(suspects, old, strict=True) if not seen][: len(faults)])
        plain = among(faults, suspects[: len(faults)]).mean()
        print(
            f"{name:22}{hit.mean():14.2f}{hit[swapped].mean():9.2f}{hit[~swapped].mean():9.2f}{plain:14.2f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-clock", action="store_true", help="all the default steps, on a busy machine")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(arguments.dataset, Path(scratch, "planted"))
        before = rankings(root, arguments.no_clock)
        faults = plant(root, arguments.seed)
        report(faults, before, rankings(root, arguments.no_clock))


if __name__ == "__main__":
    main()
