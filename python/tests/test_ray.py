"""Ray Data, on two nodes on loopback."""

import concurrent.futures
import contextlib
import importlib.util
import os
import runpy
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest

import frameseam
from common import COFFEE, ORBIT, ROCKET, ROOT

EXAMPLE = ROOT / "examples/ray_folder.py"
pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs frameseam[ray]")
# An actor that asks for this has a node to itself.
ALONE = {"cpus": 0, "remote": {"resources": {"seat": 1}}}


@pytest.fixture(scope="module")
def cluster():
    with runpy.run_path(EXAMPLE)["private_machine"]():
        import ray.cluster_utils

        node = {"num_cpus": 2, "num_gpus": 1, "resources": {"seat": 1}, "object_store_memory": 200 << 20}
        cluster = ray.cluster_utils.Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
        try:
            cluster.add_node(**node)
            ray.init(cluster.address)
            # Otherwise one actor might be given the batches of both pipes.
            ray.data.DataContext.get_current().max_tasks_in_flight_per_actor = 1
            assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"] * 2
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()


def dataset(sources, column="bytes", blocks=1):
    import ray.data

    rows = [{"id": number, column: source} for number, source in enumerate(sources)]
    return ray.data.from_items(rows, override_num_blocks=blocks)


def reader_of(pipe, cluster):
    """The node whose worker has the pipe open, and that worker."""
    while True:
        for node in cluster.list_all_nodes():
            for worker in psutil.Process(node.all_processes["raylet"][0].process.pid).children(recursive=True):
                with contextlib.suppress(OSError):
                    if pipe in [link.readlink() for link in Path(f"/proc/{worker.pid}/fd").iterdir()]:
                        return node, worker


def meanwhile(function, *arguments):
    """Its thread does not keep a failed test from ending."""
    future = concurrent.futures.Future()
    threading.Thread(target=lambda: future.set_result(function(*arguments)), daemon=True).start()
    return future


def test_every_row_comes_once_though_a_worker_is_killed(cluster, tmp_path):
    files = [
        frameseam.composite(ORBIT, frames=f"{number % 20}..", width=20 + number).encode("gif") for number in range(60)
    ]
    bad = {7, 21, 22, 40, 59}
    paths = [tmp_path / f"{number}.gif" for number in range(60)]
    for number, path in enumerate(paths):
        path.write_bytes(b"not a picture" if number in bad else files[number])
    # Two rows are pipes, so that the test knows when each actor is in the middle of a batch.
    pipes = {number: paths[number] for number in (23, 33)}
    for pipe in pipes.values():
        pipe.unlink()
        os.mkfifo(pipe)
    rows = dataset(map(str, paths), "path", blocks=12)
    stage = frameseam.ray.composite(rows, "gif", column="path", flip="vertical", actors=2, batch_size=5, **ALONE)

    running = meanwhile(stage.take_all)
    doomed, spared = (meanwhile(pipe.open, "wb").result(90) for pipe in pipes.values())
    (node, worker), (other_node, _) = (meanwhile(reader_of, pipe, cluster).result(30) for pipe in pipes.values())
    assert node is not other_node
    paths[23].unlink()
    paths[23].write_bytes(files[23])
    worker.kill()
    with doomed, spared:
        spared.write(files[33])

    rows = sorted(running.result(180), key=lambda row: row["id"])
    assert [row["id"] for row in rows] == list(range(60))
    for number, row in enumerate(rows):
        if number in bad:
            assert row["bytes"] is None and row["error"].startswith(f"BadInputError: {paths[number]}: not a picture")
        else:
            expected = frameseam.composite(files[number], flip="vertical").encode("gif")
            assert (row["bytes"], row["error"], list(row["warnings"])) == (expected, None, [])


@pytest.mark.parametrize("gpus", [0, pytest.param(0.5, marks=pytest.mark.gpu)])
def test_stages_follow_one_another(cluster, gpus):
    small = frameseam.composite(ROCKET, width=60).encode("png")
    cut = frameseam.composite(ORBIT, width=60).encode("gif")[:1500]
    shares = {"gpus": gpus, "cpus": 0.5, "actors": 1}
    carved = frameseam.ray.seamcarve(dataset([small, b"?", cut, None]), "png", width=55, **shares)
    flipped = frameseam.ray.encode(carved, frameseam.Chain().composite(flip="vertical"), "png", **shares)
    options = {"frames": 2, "size": (8, 6), "dtype": "float32", "axes": "tchw", "filter": "area"}
    good, bad, damaged, null = frameseam.ray.load_clips(flipped, **options, **shares).take_all()

    file = frameseam.seamcarve(small, width=55).composite(flip="vertical").encode("png")
    assert good["bytes"] == file and np.array_equal(good["clip"], frameseam.load_clips([file], **options)[0])
    assert bad["error"].startswith("BadInputError: not a picture") and not bad["clip"].any()
    assert damaged["error"] is None and damaged["warnings"][0].startswith("DamagedWarning: ")
    assert "NoneType" in null["error"]


@pytest.mark.filterwarnings("error:.*deprecated")
def test_a_stage_loads_images_and_says_where_they_lie(cluster):
    options = {"size": 16, "random_crop": True, "seed": 3}
    rows = dataset([ROCKET.read_bytes(), b"?"])
    good, bad = frameseam.ray.load_images(rows, **options, cpus=0.5, actors=1, batch_size=1).take_all()
    expected = frameseam.load_images([ROCKET], **options)
    assert np.array_equal(good["image"], expected[0]) and np.array_equal(good["transform"], expected.transforms[0])
    assert (good["source_size"].tolist(), good["region"].tolist()) == ([427, 640], [0, 0, 16, 16])
    assert bad["error"].startswith("BadInputError") and not bad["image"].any()


def test_bad_options_fail_before_any_actor_starts(cluster):
    rows = dataset([b""])
    for stage in (
        lambda: frameseam.ray.composite(rows, "gif", wdith=3),
        lambda: frameseam.ray.composite(rows, "doc"),
        lambda: frameseam.ray.seamcarve(rows, "gif", gpus=2),
        lambda: frameseam.ray.seamcarve(rows, "gif", device="cuda"),
        lambda: frameseam.ray.encode(rows, frameseam.Chain(), "gif", width=3),
        lambda: frameseam.ray.load_clips(rows, frames=0),
        lambda: frameseam.ray.load_images(rows, short_side=0),
        lambda: frameseam.ray.load_images(rows, patch=28),
    ):
        with pytest.raises(frameseam.BadOptionsError):
            stage()


@pytest.mark.parametrize("on_the_cluster", [True, False])
def test_the_example_converts_a_folder(cluster, on_the_cluster, tmp_path):
    files = {"a.gif": ORBIT.read_bytes(), "deep/_a.jpg": COFFEE.read_bytes(), "notes.txt": b"text"}
    for name, content in files.items():
        (tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "in" / name).write_bytes(content)
    address = ["--address", cluster.address] if on_the_cluster else []
    command = [sys.executable, EXAMPLE, "in", "out", "--width", "64", *address]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=180, check=False)
    assert (result.returncode, "converted 2 of 3" in result.stdout) == (1, True), result.stderr
    assert f"BadInputError: {tmp_path}/in/notes.txt: not a picture" in result.stderr
    for name in "a.gif", "deep/_a.jpg":
        expected = frameseam.composite(files[name], width=64, backend="cpu").encode("webp")
        assert (tmp_path / "out" / f"{name}.webp").read_bytes() == expected
