"""Figures computed from boxes: statistics, anchors, splits and metrics."""
