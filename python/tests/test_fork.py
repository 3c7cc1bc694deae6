"""Each test has a process of its own, so that it knows what that has done before it forks."""

import os

import pytest

from common import python

PRELUDE = """
import multiprocessing, os, threading, numpy, pytest, frameseam
from common import *

def work():
    # These use every kind of thread: the helper, the pool, a batch's, and one for a codec.
    return frameseam.composite(ROCKET, width=700, filter="area", timeout=60).encode("png"), frameseam.load_clips([ORBIT, ROCKET], 3, 40).tobytes()

def in_child(function):
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0

def works(expected):
    def check():
        assert work() == expected
    return check
"""


def script(code):
    python(PRELUDE + "if True:" + code)


def test_children_and_theirs_work_after_the_parent_has():
    script("""
        check = works(work())
        in_child(lambda: (check(), in_child(check), check()))
        check()
    """)


def test_children_work_though_the_parent_is_working():
    script("""
        check, done = works(work()), threading.Event()
        def busy():
            while not done.is_set():
                check()
        threads = [threading.Thread(target=busy, daemon=True) for _ in range(3)]
        for thread in threads:
            thread.start()
        for _ in range(8):
            in_child(check)
        assert all(thread.is_alive() for thread in threads)
        done.set()
    """)


def test_a_fork_in_an_endless_job_gives_the_child_an_error(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    script(f"""
        threading.Thread(target=frameseam.composite({str(pipe)!r}).frames, daemon=True).start()
        writer = open({str(pipe)!r}, "wb")
        in_child(lambda: pytest.raises(frameseam.FrameseamError, work).match("forked in the middle of a job"))
    """)


def test_a_data_loaders_workers():
    pytest.importorskip("torch")
    script("""
        import torch
        files = [ORBIT, ROCKET, COFFEE] * 4
        expected = frameseam.load_clips(files)
        loader = torch.utils.data.DataLoader(
            files, 3, num_workers=2, collate_fn=frameseam.load_clips, multiprocessing_context="fork", timeout=60
        )
        assert numpy.array_equal(numpy.concatenate(list(loader)), expected)
    """)


@pytest.mark.gpu
def test_a_child_of_a_parent_with_cuda_gets_the_cpu_or_an_error():
    script("""
        check = works(work())
        frames = frameseam.composite(ORBIT).frames("cuda")
        def child():
            global frames
            check()
            for use in (frames.__dlpack__, frameseam.composite(frames).frames, frameseam.composite(ORBIT, backend="cuda").frames):
                pytest.raises(frameseam.NoDeviceError, use).match("forked")
            pytest.raises(frameseam.NoDeviceError, frameseam.load_clips, [ORBIT], device="cuda").match("spawn")
            # Enough work that `auto` wants the GPU.
            assert frameseam.seamcarve(noise(1500, 2000, 3), width=900, method="ncsc").frames().shape[2] == 900
            del frames, use
            frameseam.trim()
        in_child(child)
        assert numpy.array_equal(frameseam.composite(frames).frames("cpu"), frameseam.composite(ORBIT).frames())
    """)


@pytest.mark.gpu
def test_a_child_starts_cuda_if_its_parent_has_not():
    script("""
        frameseam.load_clips([ORBIT] * 50)
        in_child(lambda: frameseam.load_clips([ORBIT], 2, 8, device="cuda"))
    """)


@pytest.mark.gpu
def test_a_child_of_a_parent_whose_pytorch_has_cuda():
    if python("import torch; assert torch.cuda.is_available()", check=False).returncode:
        pytest.skip("needs PyTorch with CUDA")
    script("""
        import torch
        check = works(work())
        torch.ones(1, device="cuda")
        def child():
            pytest.raises(frameseam.NoDeviceError, frameseam.load_clips, [ORBIT], device="cuda").match("forked")
            check()
        in_child(child)
    """)
