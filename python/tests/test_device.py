"""Tensors on a GPU, with no other library. These run on the stand-in driver too."""

import contextlib
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import frameseam
from common import ORBIT, ROCKET, python

pytestmark = pytest.mark.gpu


class Foreign:
    """Looks like another library's tensor, and notes what it is asked."""

    def __init__(self, tensor, version):
        self.tensor, self.version, self.streams = tensor, version, []
        self.__dlpack_device__ = tensor.__dlpack_device__

    def __dlpack__(self, stream):
        self.streams.append(stream)
        return self.tensor.__dlpack__(stream=stream, max_version=self.version)


def test_frames_stay_on_the_gpu_from_job_to_job():
    frames = frameseam.composite(ORBIT, frames="..4", device="cuda").frames()
    assert (frames.shape, frames.dtype, frames.device, frames.delays) == ((4, 120, 160, 4), "uint8", "cuda:0", [60] * 4)
    flipped = frameseam.composite(frames, flip="vertical").frames()
    assert isinstance(flipped, frameseam.DeviceFrames)
    got = frameseam.composite(flipped).frames("cpu")
    assert np.array_equal(got, frameseam.composite(ORBIT, frames="..4").frames()[:, ::-1]) and got.delays == [60] * 4
    for refused in np.asarray, pickle.dumps:
        with pytest.raises(TypeError, match='device="cpu"'):
            refused(frames)


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_a_capsule_goes_out_and_in(version):
    tensor = Foreign(frameseam.composite(ORBIT, frames="..4").frames("cuda"), version)
    job = frameseam.composite(tensor, step=2)
    expected = frameseam.composite(ORBIT, frames="..4").frames()[::2]
    assert np.array_equal(job.frames("cpu"), expected) and np.array_equal(job.frames("cpu"), expected)
    assert tensor.streams == [1, 1]


def test_memory_lives_as_long_as_any_capsule():
    # Memory comes back a moment after its tensor goes, so an earlier test's could still be counted here.
    python("""
        import frameseam
        from common import ORBIT

        capsule = frameseam.load_clips([ORBIT], 2, 8, device="cuda").__dlpack__()
        assert frameseam.memory().device_in_use > 0
        del capsule
        while frameseam.memory().device_in_use > 0:
            pass
        frameseam.trim()
        assert frameseam.memory().device_idle == 0
    """)


def test_clips_on_the_gpu_report_their_errors():
    on_gpu = frameseam.composite(ORBIT, frame=0).frames("cuda")
    with pytest.warns(frameseam.SkippedWarning, match="clip 1"):
        clips = frameseam.load_clips([ORBIT, b"?", on_gpu], 2, (8, 9), "cuda:0", dtype="bfloat16", axes="cthw")
    assert (clips.shape, clips.dtype, list(clips.errors)) == ((3, 3, 2, 8, 9), "bfloat16", [1])
    with pytest.raises(BufferError):
        clips.__dlpack__(dl_device=(1, 0))
    with pytest.raises(frameseam.BadInputError, match="uint8"):
        frameseam.composite(Foreign(clips, None)).frames()


def test_the_gpu_can_load_clips_for_the_host():
    options = {"frames": 3, "size": 20, "filter": "area"}
    got = frameseam.load_clips([ORBIT, ROCKET], backend="cuda", **options)
    assert np.array_equal(got, frameseam.load_clips([ORBIT, ROCKET], **options))


def test_a_job_runs_on_the_gpu_that_has_its_source():
    if len(frameseam.devices()) < 2:
        pytest.skip("needs two GPUs")
    frames = frameseam.composite(ORBIT, frame=0, device=1).frames()
    assert frameseam.composite(Foreign(frames, None), width=9).frames().device == "cuda:1"
    with pytest.raises(frameseam.BadOptionsError, match="one GPU.*source is on cuda:1"):
        frameseam.composite(frames).frames("cuda:0")


def test_a_tensor_is_shared_while_its_gpu_is_pytorchs_current_one(monkeypatch):
    current = []

    class Tensor(Foreign):
        def __dlpack__(self, stream):
            if current != [0]:
                raise BufferError("Can't export tensors on a different CUDA device")
            return super().__dlpack__(stream)

    @contextlib.contextmanager
    def device(number):
        current.append(number)
        yield
        current.pop()

    tensor = Tensor(frameseam.composite(ORBIT, frames="..2").frames("cuda"), None)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=Tensor, cuda=SimpleNamespace(device=device)))
    assert frameseam.composite(tensor, delay=[30, 70]).frames("cpu").delays == [30, 70] and not current


def test_a_full_gpu_raises_and_gives_no_zeros():
    held = []
    with pytest.raises(frameseam.OutOfMemoryError):
        for _ in range(100):
            held.append(frameseam.load_clips([ORBIT], 2, 128, device="cuda", max_device_memory=2 << 20))
    assert held and not any(clips.errors for clips in held)
