"""The GIL, signals and asyncio. A job that did not stop would outlast these tests' patience."""

import asyncio
import os
import signal
import threading

import numpy as np
import pytest

import frameseam
from common import ORBIT, python

# A shell's background jobs inherit an ignored SIGINT, and Python then installs no handler.
HEED_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"


@pytest.mark.parametrize(
    "call", ['job.composite(backend="cpu").encode("gif")', "frameseam.load_clips([job, job], 1000, 8)"]
)
def test_ctrl_c_stops_a_job(call):
    # Each call ends before the fork can, so a job that went on would leave the child unable to work.
    python(f"""
        {HEED_CTRL_C}
        import os, threading, frameseam, pytest
        from common import ORBIT, slow_job
        job = slow_job()
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            {call}
        if os.fork() == 0:
            os._exit(len(frameseam.composite(ORBIT).frames()))
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 24
        assert len(frameseam.composite(ORBIT).frames()) == 24
    """)


def test_ctrl_c_leaves_a_stuck_read_behind(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    python(f"""
        {HEED_CTRL_C}
        import _thread, threading, frameseam, pytest
        from common import ORBIT
        threading.Timer(0.2, _thread.interrupt_main).start()
        with pytest.raises(KeyboardInterrupt):
            frameseam.composite({str(pipe)!r}).frames()
        assert len(frameseam.composite(ORBIT).frames()) == 24
    """)


def test_a_handler_that_does_not_raise_lets_the_job_go_on(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    # The job cannot end until the handler has run, and run a job of its own.
    earlier = signal.signal(signal.SIGUSR1, lambda *_: frameseam.composite(ORBIT).save(pipe, "gif"))
    try:
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGUSR1]).start()
        assert len(frameseam.composite(pipe).frames()) == 24
    finally:
        signal.signal(signal.SIGUSR1, earlier)


def test_a_job_on_any_thread_releases_the_gil(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    python(f"""
        import concurrent.futures, pathlib, frameseam
        from common import ORBIT
        reading = concurrent.futures.ThreadPoolExecutor().submit(frameseam.composite({str(pipe)!r}).frames)
        pathlib.Path({str(pipe)!r}).write_bytes(ORBIT.read_bytes())
        assert len(reading.result()) == 24
    """)


def test_the_async_forms_give_the_same(tmp_path):
    job = frameseam.composite(ORBIT, width=40, backend="cpu")

    async def run():
        with pytest.warns(frameseam.IgnoredWarning) as caught:
            await job.save_async(tmp_path / "a.gif", quality=5)
        assert caught[0].filename == __file__
        with pytest.raises(frameseam.BadInputError):
            await frameseam.composite(b"?").frames_async()
        return await asyncio.gather(job.encode_async("gif"), job.frames_async(), frameseam.load_clips_async([ORBIT]))

    file, frames, clips = asyncio.run(run())
    assert file == job.encode("gif") == (tmp_path / "a.gif").read_bytes()
    assert np.array_equal(frames, job.frames()) and np.array_equal(clips, frameseam.load_clips([ORBIT]))


def test_cancelling_a_task_stops_its_job():
    # `asyncio.run` waits for the executor's threads.
    python(
        """
        import asyncio, pytest
        from common import slow_job
        with pytest.raises(asyncio.TimeoutError):
            asyncio.run(asyncio.wait_for(slow_job(backend="cpu").encode_async("gif"), 0.3))
        """,
        timeout=20,
    )
