"""Annotation formats: Pascal VOC, COCO and YOLO."""
