import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from curate.models.runtime import load_network, torch_network

EXAMPLE = np.zeros((1, 3, 8, 8), np.float32)


def small_module():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.ReLU())


def batch(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


@pytest.fixture(autouse=True)
def on_cpu(monkeypatch):
    monkeypatch.setattr("curate.models.runtime.device", lambda: "cpu")


def assert_same_as_torch(network):
    batches = [batch(1 + size % 3, 3, size, 2 * size) for size in range(5, 25)]
    reference = torch_network(small_module(), "cpu")
    with ThreadPoolExecutor(4) as threads:
        for array, (output,) in zip(batches, threads.map(network, batches), strict=True):
            np.testing.assert_allclose(output, reference(array)[0], atol=1e-5)


def test_a_model_is_converted_once_and_runs_at_any_size_from_many_threads(tmp_path):
    load_network("small", small_module, EXAMPLE, folder=tmp_path)
    assert_same_as_torch(load_network("small", lambda: pytest.fail("built again"), EXAMPLE, folder=tmp_path))


@pytest.mark.parametrize("suffix", ["xml", "bin", "sha256"])
def test_a_damaged_conversion_is_made_again(tmp_path, suffix):
    load_network("small", small_module, EXAMPLE, folder=tmp_path)
    (file,) = tmp_path.glob(f"*.{suffix}")
    file.write_bytes(bytes(file.stat().st_size))
    assert_same_as_torch(load_network("small", small_module, EXAMPLE, folder=tmp_path))


def test_a_folder_that_cannot_be_written_is_no_obstacle(tmp_path):
    (tmp_path / "file").touch()
    assert_same_as_torch(load_network("small", small_module, EXAMPLE, folder=tmp_path / "file" / "below"))


QUANTISE = """
import os, sys
def stop(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        os.write(2, repr((event, arguments)).encode())
        os._exit(3)
sys.addaudithook(stop)
from curate.models.runtime import load_network
import numpy as np, torch
image = np.random.default_rng(0).random((1, 3, 16, 16), np.float32)
module = torch.nn.Conv2d(3, 4, 3)
(output,) = load_network("small", lambda: module, image, calibration=lambda: [image])(image)
assert np.abs(output - module.cpu()(torch.tensor(image)).detach().numpy()).max() < 0.05
"""


def test_converting_and_quantising_tell_nobody_and_print_nothing(tmp_path):
    # Not the test's own environment: the libraries hold back their telemetry where they see CI or pytest.
    environment = {"HOME": str(tmp_path), "CURATE_HOME": str(tmp_path / "curate"), "PATH": os.defpath}
    done = subprocess.run([sys.executable, "-c", QUANTISE], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not (tmp_path / "intel").exists(), "the telemetry client's id and usage counts"
