"""Detection models from transformers, and DETR wrapped so that it converts: pixels in, people out."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForObjectDetection
from transformers.utils import logging

from curate.core.errors import CurateError


def load_pretrained(folder: Path) -> Any:
    """The detection model in a local folder. Neither a pickle nor the folder's own code is run."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        model, report = AutoModelForObjectDetection.from_pretrained(
            folder,
            local_files_only=True,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    except Exception as error:  # transformers raises whatever its parsing of the folder runs into
        reason = str(error).strip().partition("\n")[0]
    else:
        if not report["missing_keys"]:
            return model.eval()
        reason = f"{len(report['missing_keys'])} of its weights are missing"
    remedy = "name an object detection model; if curate downloaded this one, delete the folder"
    raise CurateError(f"it does not load as a detection model: {reason}", remedy, folder)


class PeopleDetr(torch.nn.Module):
    """(B, H, W, 3) uint8 RGB to each query's probability of `person` (B, 100) and its box (B, 100, 4).

    A box is centre x, centre y, width and height, as shares of the image.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.detr = load_pretrained(folder)
        self.person = self.detr.config.label2id["person"]
        self.mean = torch.nn.Buffer(torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.std = torch.nn.Buffer(torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        output = self.detr(pixel_values=(images.permute(0, 3, 1, 2).float() / 255 - self.mean) / self.std)
        return output.logits.softmax(-1)[..., self.person], output.pred_boxes
