"""With PyTorch and CuPy."""

import gc
import os

import numpy as np
import pytest

import frameseam
from common import ORBIT, ROCKET, noise, python

torch = pytest.importorskip("torch")
needs_cuda = pytest.mark.skipif("not torch.cuda.is_available()", reason="needs PyTorch with CUDA")
# About 50 ms of a GPU's clock.
LONG = 100_000_000


def test_tensors_on_the_host():
    frames = frameseam.composite(ORBIT).frames()
    tensor = torch.from_dlpack(frames)
    assert tensor.data_ptr() == frames.ctypes.data
    planes = tensor.permute(0, 3, 1, 2).contiguous()
    assert np.array_equal(frameseam.composite(planes.permute(0, 2, 3, 1)).frames(torch.device("cpu")), frames)
    assert frameseam.load_clips([ORBIT], dtype=torch.float16, mean=torch.zeros(3)).dtype == np.float16


@pytest.mark.gpu
@needs_cuda
class TestOnTheGpu:
    def test_results_are_shared_and_not_copied(self):
        frames = frameseam.composite(ORBIT).frames("cuda")
        first, second = torch.from_dlpack(frames), torch.from_dlpack(frames)
        assert first.data_ptr() == second.data_ptr() and first.is_contiguous()
        assert np.array_equal(first.cpu(), frameseam.composite(ORBIT).frames())
        first[..., :3] = 7
        assert (frameseam.composite(first).frames("cpu")[..., :3] == 7).all()

    def test_a_graph_is_captured_while_jobs_run(self):
        python("""
            import threading, time, torch, frameseam
            from concurrent.futures import ThreadPoolExecutor
            from common import ORBIT, ROCKET

            done, rounds = threading.Event(), []

            def work():
                while not done.is_set():
                    frameseam.seamcarve(ROCKET, width=600, backend="cuda").encode("jpeg")
                    frameseam.composite(ORBIT, width=90).frames("cuda")
                    assert not frameseam.load_clips([ORBIT, ROCKET], device="cuda").errors
                    frameseam.trim()
                    rounds.append(1)

            count = torch.zeros(1, device="cuda")
            with ThreadPoolExecutor() as pool:
                jobs = pool.submit(work)
                try:
                    for _ in range(20):
                        graph = torch.cuda.CUDAGraph()
                        with torch.cuda.graph(graph):
                            count += 1
                            wanted = len(rounds) + 2
                            while len(rounds) < wanted and not jobs.done():
                                time.sleep(0.001)
                            count += 1
                        graph.replay()
                finally:
                    done.set()
                jobs.result()
            assert count.item() == 40
        """)

    def test_packed_rgba_is_read_where_it_is(self):
        tensor = torch.zeros((8, 1000, 1000, 4), dtype=torch.uint8, device="cuda")
        assert len(frameseam.composite(tensor, width=10, filter="nearest", max_device_memory=8 << 20).frames()) == 8

    @pytest.mark.parametrize("dtype", ["uint8", "float16", "bfloat16", "float32"])
    @pytest.mark.parametrize("axes", ["thwc", "tchw", "cthw"])
    def test_clips_equal_the_cpus(self, dtype, axes):
        options = {"frames": 5, "size": (33, 47), "axes": axes, "filter": "lanczos"}
        options |= {} if dtype == "uint8" else {"mean": (0.4, 0.5, 0.6), "std": 0.25}
        sources = [ORBIT, b"?", ROCKET]
        with pytest.warns(frameseam.SkippedWarning):
            got = torch.from_dlpack(frameseam.load_clips(sources, device="cuda", dtype=dtype, **options))
        with pytest.warns(frameseam.SkippedWarning):
            expected = frameseam.load_clips(sources, dtype=dtype.replace("bfloat16", "float32"), **options)
        assert torch.equal(got.cpu(), torch.from_dlpack(expected).to(getattr(torch, dtype)))

    @pytest.mark.parametrize(
        "view",
        [
            lambda tensor: tensor[..., :3],
            lambda tensor: tensor[1::2, 3:, 1:-2],
            lambda tensor: tensor[0, ..., 0],
            lambda tensor: tensor[2, ..., 2:],
            lambda tensor: tensor.permute(0, 3, 1, 2).contiguous().permute(0, 2, 3, 1),
            lambda tensor: tensor[:1].expand(3, -1, -1, -1),
            lambda tensor: tensor.flatten()[1:401].view(10, 10, 4),
        ],
    )
    def test_any_view_is_a_source(self, view):
        tensor = view(torch.from_numpy(noise(5, 21, 35, 4)).cuda())
        assert frameseam.composite(tensor).encode("png") == frameseam.composite(tensor.cpu()).encode("png")

    def test_pinned_tensors_and_masks_on_the_gpu(self):
        mask = torch.zeros((427, 640), dtype=torch.uint8)
        mask[:, :99] = 255
        expected = frameseam.seamcarve(ROCKET, width=620, protect=mask).frames()
        for other in mask.pin_memory(), mask.cuda():
            assert np.array_equal(frameseam.seamcarve(ROCKET, width=620, protect=other).frames(), expected)

    def test_a_job_waits_for_the_stream_that_writes_its_source(self):
        tensor = torch.zeros((64, 64, 4), dtype=torch.uint8, device="cuda")
        job = frameseam.composite(tensor)
        job.frames()
        for level, stream in enumerate([torch.cuda.Stream(), torch.cuda.default_stream(), torch.cuda.Stream()], 1):
            with torch.cuda.stream(stream):
                torch.cuda._sleep(LONG)
                tensor.fill_(level)
                assert (job.frames("cpu") == level).all()

    def test_a_job_waits_for_any_stream_that_writes_its_own_frames(self):
        frames = frameseam.composite(ORBIT).frames("cuda")
        tensor = torch.from_dlpack(frames).fill_(1)
        frameseam.composite(frames).frames("cpu")
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(LONG)
            tensor.fill_(9)
        assert (frameseam.composite(frames).frames("cpu") == 9).all()

    @pytest.mark.parametrize(
        "load", [lambda s: frameseam.composite(s).frames("cuda"), lambda s: frameseam.load_clips([s], 1, 64, "cuda")]
    )
    def test_memory_is_not_reused_while_any_stream_reads_it(self, load):
        sources = [np.full((64, 64, 3), level, np.uint8) for level in range(1, 6)]
        torch.from_dlpack(load(sources[0])).clone()
        side, copies = torch.cuda.Stream(), []
        for source in sources:
            tensor = torch.from_dlpack(load(source))
            with torch.cuda.stream(side):
                torch.cuda._sleep(LONG)
                copies.append(tensor.clone())
            del tensor
        torch.cuda.synchronize()
        assert [copy[..., :3].unique().tolist() for copy in copies] == [[1], [2], [3], [4], [5]]

    def test_cupy_in_both_directions_on_a_stream_that_is_then_destroyed(self):
        cupy = pytest.importorskip("cupy")
        expected = frameseam.composite(ORBIT).frames()
        frames = frameseam.composite(ORBIT).frames("cuda")
        with cupy.cuda.Stream(non_blocking=True):
            array = cupy.from_dlpack(frames)
            assert array.data.ptr == torch.from_dlpack(frames).data_ptr()
            mirrored = frameseam.composite((255 - array)[:, :, ::-1, 2::-1]).frames("cpu")
        gc.collect()
        del array, frames
        assert np.array_equal(mirrored[..., :3], (255 - expected)[:, :, ::-1, 2::-1])
        assert len(frameseam.composite(ORBIT).frames("cuda")) == 24

    @pytest.mark.parametrize("imports", ["frameseam, torch", "torch, frameseam"])
    def test_a_long_loop_on_a_side_stream_is_right_and_keeps_its_memory_flat(self, imports):
        batches = 100 * int(os.environ.get("FRAMESEAM_TEST_PERCENT", "100"))
        code = f"""
            import {imports}
            import resource
            from common import ORBIT, ROCKET, noise
            # Whichever was imported first also starts CUDA.
            {"frameseam.devices()" if imports.startswith("frameseam") else "torch.cuda.init()"}
            small = frameseam.composite(ROCKET, width=96).encode("jpeg")
            files = [ORBIT.read_bytes(), small, frameseam.composite(ORBIT, reverse=True).encode("gif"), noise(2, 40, 50, 4)]
            options = dict(frames=4, size=32, dtype="float16", axes="tchw", mean=0.5, filter="area")
            expected = torch.from_dlpack(frameseam.load_clips(files, **options)).cuda()
            picks = [[first, (first + 1) % 4, (first + 3) % 4] for first in range(4)]
            expected = [expected[pick] for pick in picks]
            wrong = torch.zeros((), dtype=torch.int64, device="cuda")
            torch.cuda.synchronize()

            def memory():
                torch.cuda.synchronize()
                free, total = torch.cuda.mem_get_info()
                return sum(frameseam.memory()[:2]), total - free, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

            with torch.cuda.stream(torch.cuda.Stream()):
                for batch in range({batches}):
                    sources = [files[index] for index in picks[batch % 4]]
                    clips = torch.from_dlpack(frameseam.load_clips(sources, device="cuda", **options))
                    # Now and then the stream falls several batches behind.
                    torch.cuda._sleep(10_000_000 if batch % 50 == 0 else 1)
                    wrong += (clips != expected[batch % 4]).sum()
                    if batch == {batches} // 10:
                        early = memory()
            late = memory()
            print("wrong elements:", wrong.item(), "pooled, device and host bytes:", early, "->", late)
            assert wrong.item() == 0
            # The device's own count is left out, since other processes move it.
            assert late[0] - early[0] < 8 << 20 and late[2] - early[2] < 16 << 20
        """
        print(python(code, timeout=300).stdout)
