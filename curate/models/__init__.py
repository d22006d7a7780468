"""Detectors and what runs them: weights, the runtime, the stock detector and the learned models.

Each library below reads its switch when it is imported, and only this package imports them.
"""

import os

os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1")
# With one other busy program, such as the review's browser, torch's spinning threads halve the speed again.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
