import copy
import io
import pickle
import warnings

import numpy as np
import pytest
from PIL import Image

import frameseam
from common import ORBIT, ROCKET, noise, slow_job


def test_a_chain_gives_what_its_links_give_in_turn():
    first = frameseam.composite(ORBIT, crop="100x80+20+10", backend="cpu")
    chained = first.seamcarve(width=90).composite(flip="horizontal", overlay=noise(8, 8, 4))
    carved = frameseam.seamcarve(first.frames(), width=90).frames()
    expected = frameseam.composite(carved, flip="horizontal", overlay=noise(8, 8, 4)).frames()
    assert np.array_equal(chained.frames(), expected)
    assert first.frames().shape == (24, 80, 100, 4)


def test_chains_jobs_and_results_pickle(tmp_path):
    (mark := tmp_path / "mark.gif").write_bytes(ORBIT.read_bytes())
    mask = Image.fromarray(noise(120, 160) > 250)
    chain = frameseam.Chain().seamcarve(width=150, protect=mask).composite(overlay=mark, overlay_width=20, lossy=9)
    mark.unlink()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = chain(ORBIT).encode("gif")
        assert pickle.loads(pickle.dumps(chain))(ORBIT).encode("gif") == expected
        assert pickle.loads(pickle.dumps(chain(Image.open(ORBIT)))).encode("gif") == expected
        clips = frameseam.load_clips([ORBIT, b"?"], 2, 8)

    frames = frameseam.composite(ORBIT).frames()
    for again in pickle.loads(pickle.dumps(frames)), pickle.loads(pickle.dumps(frames, 5)):
        assert np.array_equal(again, frames) and again.delays == frames.delays
    assert repr(pickle.loads(pickle.dumps(clips)).errors) == repr(clips.errors)
    assert np.array_equal(copy.deepcopy(frames), frames)


def test_frames_are_a_plain_array_to_numpy_and_dlpack():
    frames = frameseam.composite(ORBIT).frames()
    assert np.shares_memory(np.from_dlpack(frames), frames) and frames.flags.writeable
    assert type(frames + 1) is np.ndarray and np.isscalar(frames.max())
    assert frameseam.composite(frames[::2, :, :, :3]).frames().delays == [100] * 12


def test_options_of_the_file_may_come_with_the_job_or_the_ending():
    job = frameseam.composite(ROCKET, width=np.int64(99), height=None, quality=20)
    assert job.encode("JPG") == frameseam.composite(ROCKET, width=99).encode("jpeg", quality=20)
    assert len(job.encode("jpeg", quality=90)) > len(job.encode("jpeg"))


def test_save_goes_by_the_extension_and_writes_nothing_on_failure(tmp_path):
    frameseam.composite(ORBIT).save(file := tmp_path / "a.webp")
    with pytest.raises(frameseam.BadInputError):
        frameseam.composite(b"?").save(file)
    assert frameseam.info(file) == frameseam.Info("webp", 160, 120, 0, [60] * 24)
    with pytest.raises(frameseam.BadOptionsError, match="no extension"):
        frameseam.composite(ORBIT).save(tmp_path / "a")
    with pytest.raises(frameseam.NotFoundError, match="cannot write"):
        frameseam.composite(ORBIT).save(tmp_path / "no" / "a.gif")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wdith": 9}, "no option `wdith` here; did you mean `width`"),
        ({"width": -1}, "^width: expected pixels"),
        ({"width": object()}, "^width: "),
        ({"fit": "snug"}, "^fit: `snug` is not one of"),
        ({"strict": "no"}, "^strict: .*boolean"),
        ({"fps": float("nan")}, "^fps: "),
        ({"timeout": -1}, "^timeout: "),
        ({"overlay_at": "north"}, "needs an overlay"),
        ({"join": True}, "list of sources"),
        ({"lossy": 300}, "^lossy: .*300"),
        ({"device": "tpu"}, "^device: "),
        ({"backend": "gpu"}, "^backend: "),
        ({"delay": "long"}, "^delay: "),
        ({"crop": "9x9+900+0"}, "160x120"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(frameseam.BadOptionsError, match=message):
        frameseam.composite(ORBIT, **options).encode("gif")


@pytest.mark.parametrize(
    ("job", "kinds", "message"),
    [
        (lambda: frameseam.composite(b"text"), (frameseam.BadInputError, ValueError), "not a picture"),
        (lambda: frameseam.composite("no.gif"), (frameseam.NotFoundError, FileNotFoundError), "^no.gif: "),
        (lambda: frameseam.composite(ORBIT.parent), (frameseam.IoError, OSError), "directory"),
        (lambda: frameseam.composite(ORBIT, max_frames=9), (frameseam.LimitError,), "limit of 9"),
        (lambda: frameseam.composite(ROCKET, max_memory=10**6), (frameseam.OutOfMemoryError, MemoryError), "budget"),
        (lambda: slow_job(timeout=0.05, backend="cpu"), (frameseam.TimedOutError, TimeoutError), "deadline"),
        (lambda: frameseam.composite(ORBIT, device=99), (frameseam.NoDeviceError,), "driver|device"),
        (lambda: frameseam.seamcarve(ORBIT, remove=b"text"), (frameseam.BadInputError,), "^remove: not a picture"),
        (lambda: frameseam.seamcarve(ORBIT, remove="auto"), (frameseam.BadOptionsError,), "^remove: "),
    ],
)
def test_an_error_has_the_class_of_its_kind(job, kinds, message):
    with pytest.raises(frameseam.FrameseamError, match=message) as caught:
        job().frames()
    again = pickle.loads(pickle.dumps(caught.value))
    assert all(isinstance(again, kind) for kind in kinds) and str(again) == str(caught.value)


def test_warnings_point_at_the_callers_line():
    cut = io.BytesIO(ORBIT.read_bytes()[:1200])
    job = frameseam.composite(cut)
    with pytest.warns(frameseam.DamagedWarning) as caught:
        assert 0 < len(job.frames()) < 24
    assert {warning.filename for warning in caught} == {__file__}
    with pytest.raises(frameseam.BadInputError):
        job.composite(strict=True).frames()


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda: frameseam.composite(ROCKET).encode("png", quality=9), "quality has no effect on png"),
        (lambda: frameseam.composite(ORBIT, fps=5).frames(), "fps has no effect on frames"),
        (lambda: frameseam.seamcarve(ORBIT, width=159, background="red").frames(), "background has no effect"),
        (lambda: frameseam.composite(ORBIT, delay=5).frames(), "delay has no effect"),
        (lambda: frameseam.composite(ORBIT, filter="nearest").frames(), "no effect without a size"),
    ],
)
def test_an_idle_option_warns(run, message):
    with pytest.warns(frameseam.IgnoredWarning, match=message):
        run()


def test_engines_do_not_pile_up():
    for frames in range(24, 64):
        assert len(frameseam.composite(ORBIT, width=4, max_frames=frames).frames()) == 24
    assert len(frameseam._engines._engines) <= frameseam._engines.MOST_ENGINES
