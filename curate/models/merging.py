"""One box a person, from overlapping views of a frame at different scales."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from curate.core.geometry import Array, areas, intersection, iou, pairwise_intersection, pairwise_iou, sizes

LIKELY_SCORE = 0.25
"""A box from this score on is taken as a sign of somebody."""

_WEAKEST_SCORE = 0.05
_CUT_PIXELS = 6  # a box this close to a view's edge, in the network's pixels, was cut by it
_SAME_PERSON_IOU = 0.4
_SAME_BOX_IOU = 0.55
_NESTED_SHARE = 0.8
_ROOMY_VIEW = 14  # people


class View(NamedTuple):
    """What the network found in one window of the frame. All boxes are in frame pixels."""

    window: Array
    zoom: float
    """The network's pixels for each of the frame's."""
    xyxy: Array
    scores: Array


def merge_views(views: Sequence[View], frame_wh: Array) -> tuple[Array, Array]:
    """Boxes and scores, best first. The views vote, closer ones more; a view that missed a box votes 0."""
    whole = [_whole_boxes(view, frame_wh) for view in views]
    xyxy = np.concatenate([view.xyxy[kept] for view, kept in zip(views, whole, strict=True)])
    scores = np.concatenate([view.scores[kept] for view, kept in zip(views, whole, strict=True)])
    source = np.repeat(np.arange(len(views)), [kept.sum() for kept in whole])
    windows, zooms = np.array([view.window for view in views]), np.array([view.zoom for view in views])
    # A view full of people runs out of queries, so that it missed one more means little.
    thoroughness = np.minimum(1, [_ROOMY_VIEW / (1 + np.sum(view.scores > LIKELY_SCORE)) for view in views])
    votes = scores * zooms[source]
    overlap = pairwise_iou(xyxy, xyxy)
    free = np.ones(len(xyxy), bool)
    people, people_scores = [], []
    for best in np.argsort(-votes, kind="stable"):
        if not free[best]:
            continue
        near = np.flatnonzero(free & (overlap[best] > _SAME_PERSON_IOU))
        near = near[np.argsort(-overlap[best, near] * votes[near], kind="stable")]
        members = near[np.unique(source[near], return_index=True)[1]]  # one from each view
        upper = np.flatnonzero(free & (scores > LIKELY_SCORE) & _is_upper_part(xyxy, xyxy[best]))
        lead = upper[votes[upper].argmax()] if len(upper) else best
        alike = np.union1d(members[overlap[lead, members] > _SAME_BOX_IOU], [lead])
        box = np.average(xyxy[alike], axis=0, weights=votes[alike])
        say = np.where(intersection(windows, box) > 0.99 * areas(box), thoroughness, 0)
        say[source[members]] = 1
        free[members] = free[lead] = False
        people.append(box)
        people_scores.append(votes[members].sum() / (say @ zooms))
    return _demote_nested(np.reshape(people, (-1, 4)), np.array(people_scores))


def _whole_boxes(view: View, frame_wh: Array) -> Array:
    """Which of the view's boxes count. A person cut by its edge is left to a view that holds them whole."""
    inner_edges = view.window != [0, 0, *frame_wh]
    cut = ((np.abs(view.xyxy - view.window) * view.zoom < _CUT_PIXELS) & inner_edges).any(axis=1)
    return np.asarray(~cut & (view.scores > _WEAKEST_SCORE) & (areas(view.xyxy) > 0))


def _is_upper_part(xyxy: Array, body: Array) -> Array:
    """Which boxes are `body` without its lower part.

    DETR draws a seated student now down to the desk and now down to the shoes. Behaviour shows above the
    desk, and the longer box covers the next row, so the shorter is preferred.
    """
    width, height = sizes(xyxy).T
    more_than_a_head = height > 0.7 * width
    cropped = np.tile(body, (len(xyxy), 1))
    cropped[:, 3] = np.minimum(body[3], xyxy[:, 3])
    return np.asarray(more_than_a_head & (height < 0.7 * sizes(body)[1]) & (iou(xyxy, cropped) > 0.6))


def _demote_nested(xyxy: Array, scores: Array) -> tuple[Array, Array]:
    """A box inside a better one, or around it, is a part or a crowd as surely as the better is right."""
    order = np.argsort(-scores, kind="stable")
    xyxy, scores = xyxy[order], scores[order]
    nested = pairwise_intersection(xyxy, xyxy) > _NESTED_SHARE * np.minimum.outer(areas(xyxy), areas(xyxy))
    for index in range(len(scores)):
        scores[index] *= 1 - scores[:index][nested[index, :index]].max(initial=0)
    order = np.argsort(-scores, kind="stable")
    order = order[scores[order] > _WEAKEST_SCORE]
    return xyxy[order], scores[order]
