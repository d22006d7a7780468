"""A real Dask scheduler and two worker processes, on loopback."""

import os
import signal

import pytest
from distributed import LocalCluster

import curate
from curate.core import tasks
from curate.core.errors import CurateError
from tests.building import snapshot
from tests.conftest import SAMPLE_DATA

VIDEOS = SAMPLE_DATA / "videos"


def start_cluster(workers):
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit=0
    )


def test_the_files_are_the_local_runs_though_a_worker_is_killed_in_each_command(tmp_path):
    here, there, killed = tmp_path / "here", tmp_path / "there", {}
    curate.sample(VIDEOS, here, every=20)
    curate.prelabel(here)
    with start_cluster(2) as cluster:

        def kill_a_busy_worker(step, done, total):
            busy = [worker for worker in list(cluster.scheduler.workers.values()) if worker.processing]
            if step in ("Cutting frames", "Finding boxes") and done and busy and step not in killed:
                killed[step] = cluster.workers[busy[0].name].pid
                os.kill(killed[step], signal.SIGKILL)

        options = {"cluster": cluster.scheduler_address, "progress": kill_a_busy_worker}
        assert curate.sample(VIDEOS, there, every=20, **options).added == 9
        assert curate.prelabel(there, **options).frames == 9
    assert len(killed) == 2
    assert snapshot(there) == snapshot(here)


def test_a_scheduler_without_workers_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "_JOIN_SECONDS", 0.2)
    with start_cluster(0) as cluster, pytest.raises(CurateError, match="has no workers"):
        curate.sample(VIDEOS, tmp_path, cluster=cluster.scheduler_address)


def test_a_scheduler_that_goes_is_named_and_a_later_run_goes_on(tmp_path):
    with start_cluster(1) as cluster:

        def close(step, done, total):
            if step == "Cutting frames" and done:
                cluster.sync(cluster.scheduler.close)

        with pytest.raises(CurateError, match="has gone"):
            curate.sample(VIDEOS, tmp_path, every=2, cluster=cluster.scheduler_address, progress=close)
    result = curate.sample(VIDEOS, tmp_path, every=2)
    assert 0 < result.added < len(result.frames) == 69
