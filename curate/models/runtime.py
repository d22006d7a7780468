"""Runs a model that is defined in torch: on a GPU as it is, on a CPU converted once for OpenVINO."""

import hashlib
import io
import logging
import platform
import shutil
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, redirect_stdout, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from curate.core.files import write_atomic
from curate.core.geometry import Array
from curate.core.home import home
from curate.core.tasks import core_count

if TYPE_CHECKING:
    import torch

Network = Callable[[Array], tuple[Array, ...]]
"""One input array to the module's outputs. Threads may share one."""

# OpenVINO's bindings set up NumPy on first use, and deadlock if a second thread enters meanwhile.
_bindings = threading.Lock()


@cache
def device() -> str:
    """`cuda`, `mps` or `cpu`. Importing torch takes seconds, so it is asked only where a GPU may be."""
    if not shutil.which("nvidia-smi") and (platform.system(), platform.machine()) != ("Darwin", "arm64"):
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def parallel_frames() -> int:
    """How many frames to work on at once. Side by side they fill the cores better, but each needs memory."""
    return min(core_count(), 4)


def load_network(
    key: str,
    build: Callable[[], "torch.nn.Module"],
    example: Array,
    *,
    calibration: Callable[[], Iterable[Array]] | None = None,
    keep_float: Sequence[str] = (),
    folder: Path | None = None,
) -> Network:
    """The module that `build` returns, ready to run on arrays of the type and rank of `example`.

    On a CPU the converted model is kept in `folder` (by default in the home folder) under `key`, which
    must change whenever the module does; while it is there, `build` is not called and torch is not
    imported. With `calibration` inputs the model is quantised to 8 bits, except for the layers whose
    names match a pattern in `keep_float`.
    """
    if device() != "cpu":
        return torch_network(build(), device())
    import openvino

    release = openvino.get_version().partition("-")[0]
    stem = (folder or home() / "converted") / f"{key}-openvino-{release}"
    model = _read_converted(stem)
    if model is None:
        with ExitStack() as stack:
            # A folder that cannot be written costs a conversion a run, and nothing else.
            with suppress(OSError):
                stem.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(f"{stem}.lock"))
            model = _read_converted(stem)
            if model is None:
                model = _convert(build(), example)
                if calibration:
                    model = _quantise(model, list(calibration()), keep_float)
                with suppress(OSError, RuntimeError):
                    _write_converted(stem, model)
                    model = _read_converted(stem) or model  # the copy on disk lets go of torch's weights
    return _openvino_network(model)


def torch_network(module: "torch.nn.Module", device_name: str) -> Network:
    """The module as it is, on a torch device."""
    import torch

    module = module.eval().to(device_name)
    lock = threading.Lock()  # MPS is not safe across threads

    def run(batch: Array) -> tuple[Array, ...]:
        with lock, torch.inference_mode():
            outputs = module(torch.tensor(batch.copy(), device=device_name))
            return tuple(o.cpu().numpy() for o in ((outputs,) if torch.is_tensor(outputs) else outputs))

    return run


def _convert(module: "torch.nn.Module", example: Array) -> Any:
    import openvino
    import torch

    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        model = openvino.convert_model(module.eval(), example_input=torch.tensor(example))
    # Convolutions are compiled for a known number of channels; every other axis stays free.
    channels = example.shape.index(3, 1) if example.ndim == 4 and 3 in example.shape[1:] else None
    model.reshape([3 if axis == channels else -1 for axis in range(example.ndim)])
    return model


def _quantise(model: Any, inputs: list[Array], keep_float: Sequence[str]) -> Any:
    # Importing NNCF makes torch warn about a CUDA compiler, which nothing here uses.
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    import nncf

    nncf.set_log_level(logging.ERROR)
    with redirect_stdout(io.StringIO()):  # NNCF's progress bars have no switch
        return nncf.quantize(
            model,
            nncf.Dataset(inputs),
            subset_size=len(inputs),
            preset=nncf.QuantizationPreset.MIXED,
            ignored_scope=nncf.Scope(patterns=list(keep_float), validate=False),
            advanced_parameters=nncf.AdvancedQuantizationParameters(disable_bias_correction=True),
        )


def _digest(stem: Path) -> bytes:
    digest = hashlib.sha256()
    for suffix in ("xml", "bin"):
        with Path(f"{stem}.{suffix}").open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest().encode()


def _write_converted(stem: Path, model: Any) -> None:
    import openvino

    # Unlinked, not overwritten: another process may have the old weights mapped.
    Path(f"{stem}.bin").unlink(missing_ok=True)
    openvino.save_model(model, f"{stem}.xml", compress_to_fp16=False)
    write_atomic(Path(f"{stem}.sha256"), _digest(stem))


def _read_converted(stem: Path) -> Any:
    """The converted model, or None if it is missing, half written or damaged."""
    import openvino

    with suppress(OSError):
        if Path(f"{stem}.sha256").read_bytes() == _digest(stem):
            return openvino.Core().read_model(f"{stem}.xml")
    return None


def _openvino_network(model: Any) -> Network:
    import openvino

    settings = {
        "NUM_STREAMS": parallel_frames(),
        "INFERENCE_NUM_THREADS": core_count(),
        "ENABLE_CPU_PINNING": False,  # other programs, and other workers, share these cores
        "INFERENCE_PRECISION_HINT": "f32",  # some processors would choose 16 bits, and give other boxes
    }
    compiled = openvino.Core().compile_model(model, "CPU", settings)
    local = threading.local()

    def run(batch: Array) -> tuple[Array, ...]:
        with _bindings:
            if not hasattr(local, "request"):
                local.request = compiled.create_infer_request()
            # Only asynchronous requests are spread over the streams.
            local.request.start_async(batch)
        local.request.wait()
        with _bindings:
            return tuple(output.data.copy() for output in local.request.output_tensors)

    return run
