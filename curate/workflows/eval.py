"""`curate eval`: how close a model's boxes come to the annotations."""

from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from curate.analysis.evaluation import ComparedFrame, evaluate
from curate.analysis.scores import EvalResult, summarise
from curate.core.boxes import Boxes, FrameTable
from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.geometry import Array
from curate.core.images import read_image
from curate.core.progress import Progress, silent, track
from curate.dataset import Dataset
from curate.dataset.layout import PREDICTIONS
from curate.formats.predictions import Prediction, decode_prediction, encode_prediction
from curate.models.cards import MODELS, read_card, read_cards
from curate.models.choice import ModelChoice, choose_model
from curate.workflows.clip_scoring import ClipEvalResult, eval_clips
from curate.workflows.predicting import classified, predict_frames, stored_prediction
from curate.workflows.segment_scoring import SegmentEvalResult, eval_segments
from curate.workflows.task_choice import Task, choose_task, refuse_box_options

_TASK_OF_SUFFIX = {".json": "segments", ".csv": "clips"}


def eval(
    dataset: str | Path,
    *,
    task: Task | None = None,
    predictions: str | Path | None = None,
    model: str | Path | None = None,
    split: str | None = None,
    html: str | Path | None = None,
    progress: Progress = silent,
) -> EvalResult | SegmentEvalResult | ClipEvalResult:
    """Score the VOC files in `predictions`, or a `model`, against the annotations. The dataset is only read.

    With neither: the model in use, else another model's files in `Predictions/`, else the stock detector.
    Frames that the model learned from are left out, and a `split` that has one is refused.

    For the `task` segments or clips, `predictions` is ActivityNet JSON or DAiSEE's CSV, and by default the
    stored guesses are scored.
    """
    task = choose_task(dataset, task or _TASK_OF_SUFFIX.get(Path(predictions or "").suffix.lower()))
    if task == "boxes":
        return _eval_boxes(dataset, predictions, model, split, html, progress)
    refuse_box_options(task, {"--model": model, "--html": html})
    return (eval_segments if task == "segments" else eval_clips)(dataset, predictions, split)


def _eval_boxes(
    dataset: str | Path,
    predictions: str | Path | None,
    model: str | Path | None,
    split: str | None,
    html: str | Path | None,
    progress: Progress,
) -> EvalResult:
    if predictions is not None and model is not None:
        raise CurateError("--predictions and --model both say what to score", "give one of them")
    data = Dataset(dataset)
    table, unusable = data.read_annotations(data.labelled_ids(split), progress).usable()
    skipped = list(table.skipped)
    if not len(table):
        where = "the dataset" if split is None else f'the split "{split}"'
        remedy = "`curate validate` lists its faults" if skipped else "label some with `curate review`"
        raise CurateError(f"{where} has no readable annotation to score against", remedy, data.root)
    names = data.class_order(table.boxes.names)
    source = _source(data, table.ids, predictions, model, names)
    if isinstance(source, Path):
        found, faults = data.read_predictions(table.ids, source, progress)
        skipped += faults
        learned = {card.id: set(card.frames) for card in read_cards(data.root / MODELS)}
        trained = {id for id, prediction in found.items() if id in learned.get(prediction.model, ())}
        _refuse_trained(trained, list(found), split, data)
        absent = [id for id in table.ids if not (source / f"{id}.xml").exists()]
        found = {id: prediction for id, prediction in found.items() if id not in trained}
    else:
        seen = set(read_card(source.folder).frames) if source.kind == "learned" and source.folder else set()
        trained, absent = seen.intersection(table.ids), []
        _refuse_trained(trained, table.ids, split, data)
        found = _run_model(data, [id for id in table.ids if id not in trained], source, skipped, progress)
    scored = found.keys() | (absent if split else ())
    table = table.select(np.array([id in scored for id in table.ids]))
    if not len(table.boxes):
        remedy = (
            "`curate validate` lists the dataset's faults" if skipped else "score frames that show somebody"
        )
        raise CurateError("the frames that can be scored have no true box", remedy, data.root)

    evaluation = evaluate(
        _compared(table, index, found.get(table.ids[index]))
        for index in track(range(len(table)), "Matching boxes", progress)
    )
    result = summarise(
        evaluation,
        names,
        dataset=str(data.root),
        split=split,
        model=", ".join(sorted({prediction.model for prediction in found.values()} - {""})),
        prelabelled_share=float(table.boxes.prelabelled.mean()),
        trained_on=len(trained),
        without_prediction=len(absent),
        unusable_boxes=unusable,
        html=None if html is None else str(html),
        skipped=skipped,
    )
    if html is not None:
        from curate.pages.evaluation import evaluation_page

        pictures = _pictures(data, [worst.frame for worst in result.worst_frames])
        evaluation_page(result, evaluation, pictures).write(Path(html))
    return result


def _source(
    data: Dataset, ids: list[str], predictions: str | Path | None, model: str | Path | None, names: list[str]
) -> Path | ModelChoice:
    """The folder of predictions to read, or the model to run."""
    if predictions is not None:
        folder = Path(predictions).expanduser()
        if not folder.is_dir():
            raise CurateError("there is no such folder", "give a folder of Pascal VOC files", folder)
        if not any((folder / f"{id}.xml").exists() for id in ids):
            remedy = f"name each file after its frame, such as {ids[0]}.xml"
            raise CurateError("it holds no prediction for a frame to score", remedy, folder)
        return folder
    choice = choose_model(model, data.root / MODELS, names)
    if model is None and choice.kind == "stock":
        for id in ids:
            with suppress(CurateError):
                if (stored := data.read_prediction(id)) and stored.model != choice.id:
                    return data.root / PREDICTIONS
    return choice


def _refuse_trained(trained: Collection[str], ids: list[str], split: str | None, data: Dataset) -> None:
    if trained and (split is not None or len(trained) == len(ids)):
        raise CurateError(
            f"the model was trained on {len(trained):,} of the {len(ids):,} frames, such as {min(trained)}",
            "score frames it has not seen: review some more, or run `curate split` before `curate train`",
            data.root,
        )


def _run_model(
    data: Dataset, ids: list[str], model: ModelChoice, skipped: list[Finding], progress: Progress
) -> dict[str, Prediction]:
    found = {id: stored for id in ids if (stored := stored_prediction(data, id)) and stored.model == model.id}
    with closing(predict_frames(data, [id for id in ids if id not in found], model, progress)) as outcomes:
        for id, outcome in outcomes:
            if isinstance(outcome, Finding):
                skipped.append(outcome)
                continue
            # Through the file format, so that the boxes are rounded as a reviewer would get them.
            written = encode_prediction(classified(data, outcome.prediction, ()), id, data.dialect)
            found[id] = decode_prediction(written, data.prediction_path(id), data.dialect)
    return found


def _compared(table: FrameTable, index: int, prediction: Prediction | None) -> ComparedFrame:
    id, size_wh = table.ids[index], table.sizes_wh[index : index + 1]

    def usable(boxes: Boxes) -> Boxes:
        return FrameTable([id], size_wh, boxes).usable()[0].boxes

    guesses = (prediction.boxes, prediction.candidates) if prediction else (Boxes.of(), Boxes.of())
    return ComparedFrame(id, table.boxes_of(index), *map(usable, guesses))


def _pictures(data: Dataset, ids: list[str]) -> dict[str, Array]:
    """Those of the frames' pictures that can be read. Scoring files needs none."""
    pictures = {}
    for id in ids:
        with suppress(CurateError):
            pictures[id] = read_image(data.image_path(id))
    return pictures
