"""`curate eval --task segments`: mAP by temporal IoU."""

from pathlib import Path

import msgspec

from curate.analysis.temporal import TemporalScores, renumbered, score_segments
from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.segments import NOTHING, SegmentGuesses, VideoSegments
from curate.dataset import Dataset
from curate.dataset.segments import read_guesses, read_segments
from curate.workflows.lesson_frames import videos_of_split
from curate.workflows.segment_exchange import read_named


class SegmentEvalResult(TemporalScores):
    dataset: str
    model: str
    """How the guesses were made; empty for another tool's file."""
    videos: int
    notes: list[str]
    skipped: list[Finding]


def eval_segments(
    dataset: str | Path, predictions: str | Path | None, split: str | None
) -> SegmentEvalResult:
    """Score an ActivityNet results file, or else the stored guesses, against the vouched segments."""
    data = Dataset(dataset, may_be_new=Path(dataset).expanduser().is_dir())
    truths = {
        name: truth for name, truth in read_segments(data.root).items() if truth.segments or truth.complete
    }
    if not truths:
        help = "accept some in `curate review --task segments`, or run `curate segments --import`"
        raise CurateError("there are no segments to score against", help, data.root)
    notes, skipped = [], list[Finding]()
    if split is not None:
        truths = _of_split(data, truths, split)
    if predictions is None:
        guesses = {name: stored for name in truths if (stored := read_guesses(data.root, name))}
        scored = list(truths if split else guesses)
    else:
        videos, _, skipped = read_named(data, Path(predictions).expanduser())
        guesses = {n: SegmentGuesses("", ranked=v.segments, seats=v.seats) for n, v in videos.items()}
        subsets = {truths[name].subset for name in guesses if name in truths}
        scored = [name for name, truth in truths.items() if truth.subset in subsets]
        if strays := sorted(guesses.keys() - truths.keys()):
            notes.append(f"Videos in the file that are not scored: {len(strays):,}, such as {strays[0]}.")
    if not guesses.keys() & truths.keys():
        help = "run `curate segments`" if predictions is None else f'name videos as in "{min(truths)}"'
        raise CurateError("no video that has true segments has guesses", help, predictions or data.root)
    none = SegmentGuesses("")
    scores = score_segments((truths[n], renumbered(guesses.get(n, none), truths[n]).ranked) for n in scored)

    true = [segment for name in scored for segment in truths[name].segments if segment.label != NOTHING]
    if not true:
        raise CurateError("the videos that can be scored have no true segment", "accept some", data.root)
    if offered := sum(segment.prelabelled for segment in true):
        notes.append(f"{offered / len(true):.0%} of the true segments began as guesses, which flatters them.")
    if share := sum(guesses.get(name, none).labelled_share for name in scored) / len(scored):
        notes.append(f"{share:.0%} of the frames behind the guesses were labelled, which flatters them.")
    if not all(truths[name].complete for name in scored):
        notes.append("Guesses count only where a person has reviewed that seat and time.")
    if absent := len(set(scored) - guesses.keys()):
        notes.append(f"Videos without guesses, counted as missed: {absent:,}.")
    if left_out := len(truths) - len(scored):
        why = "no guesses" if predictions is None else "another subset"
        notes.append(f"Videos left out ({why}): {left_out:,}.")
    return SegmentEvalResult(
        **msgspec.structs.asdict(scores),
        dataset=str(data.root),
        model=", ".join(sorted({stored.method for stored in guesses.values()})),
        videos=len(scored),
        notes=notes,
        skipped=skipped,
    )


def _of_split(data: Dataset, truths: dict[str, VideoSegments], split: str) -> dict[str, VideoSegments]:
    """The videos of an imported subset, or else of one of the dataset's splits."""
    subsets = sorted({truth.subset for truth in truths.values() if truth.subset})
    if subsets and split not in (*subsets, *data.splits):
        help = f"choose from: {', '.join([*subsets, *data.splits])}"
        raise CurateError(f'there is no split "{split}"', help, data.root)
    names = videos_of_split(data, split) if split in data.splits or not subsets else None
    chosen = {n: t for n, t in truths.items() if (t.subset == split if names is None else n in names)}
    if not chosen:
        raise CurateError(f'no video of the split "{split}" has true segments', "choose another", data.root)
    return chosen
