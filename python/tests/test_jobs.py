import copy
import io
import pickle
import warnings

import numpy as np
import pytest
from PIL import Image

import frameseam
from common import ORBIT, ROCKET, noise, python, slow_job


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
    assert type(frames.sum(0)) is np.ndarray and np.isscalar(frames.max())


def test_copies_and_slices_of_frames_keep_their_timing():
    frames = frameseam.composite(noise(4, 5, 6, 3), delay=[20, 30, 40, 50]).frames()
    for derived, delays in [
        (frames.copy(), [20, 30, 40, 50]),
        (copy.copy(frames), [20, 30, 40, 50]),
        (copy.deepcopy(frames), [20, 30, 40, 50]),
        (255 - frames[..., :3], [20, 30, 40, 50]),
        ((frames * 0.5).astype(np.uint8), [20, 30, 40, 50]),
        (frames[::-1, 1:], [50, 40, 30, 20]),
        (frames[[3, 0, 0]], [50, 20, 20]),
        (frames[np.array([False, True, True, False])], [30, 40]),
        (frames[0], [100]),
    ]:
        assert frameseam.composite(derived).frames().delays == delays


def test_delay_is_a_number_or_a_list_and_overrules_a_results_own():
    frames = frameseam.composite(ORBIT, frames="..2").frames()
    for source in frames, np.array(frames):
        for delay, delays in (40, [40, 40]), ((30, 70), [30, 70]), (np.array([30, 70]), [30, 70]):
            assert frameseam.composite(source, delay=delay).frames().delays == delays
    assert frameseam.composite([ROCKET, ROCKET], join=True, delay=[30, 70], width=9).frames().delays == [30, 70]
    for delay, message in ([30], "2 frames, but 1 delays"), (["a", "b"], "^`delay`: "), ([-1, 1], "^`delay`: "):
        with pytest.raises(frameseam.BadOptionsError, match=message):
            frameseam.composite(frames, delay=delay).frames()


def test_a_save_that_fails_leaves_the_earlier_file(tmp_path):
    (file := tmp_path / "mine.png").write_bytes(b"earlier")
    file.chmod(0o640)
    script = f"""
        import resource, frameseam
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        frameseam.composite({str(ROCKET)!r}).save({str(file)!r})
    """
    assert "IoError" in python(script, check=False).stderr
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (b"earlier", [file])
    frameseam.composite(ROCKET).save(file)
    assert (frameseam.info(file).width, file.stat().st_mode & 0o777) == (640, 0o640)


def test_options_of_the_file_may_come_with_the_job_or_the_ending():
    job = frameseam.composite(ROCKET, width=np.int64(99), height=None, quality=20)
    assert job.encode("JPG") == frameseam.composite(ROCKET, width=99).encode("jpeg", quality=20)
    assert len(job.encode("jpeg", quality=90)) > len(job.encode("jpeg"))


def test_save_goes_by_the_extension_and_writes_nothing_on_failure(tmp_path):
    frameseam.composite(ORBIT).save(file := tmp_path / "a.webp")
    with pytest.raises(frameseam.BadInputError):
        frameseam.composite(b"?").save(file)
    assert frameseam.info(file) == frameseam.Info("webp", 160, 120, 0, [60] * 24, 24, True)
    with pytest.raises(frameseam.BadOptionsError, match="no extension"):
        frameseam.composite(ORBIT).save(tmp_path / "a")
    with pytest.raises(frameseam.NotFoundError, match="cannot write"):
        frameseam.composite(ORBIT).save(tmp_path / "no" / "a.gif")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wdith": 9}, 'no option "wdith" here; did you mean `width`'),
        ({"width": -1}, "^`width`: expected pixels"),
        ({"width": object()}, "^`width`: "),
        ({"fit": "snug"}, '^`fit`: "snug" is not one of'),
        ({"strict": "no"}, "^`strict`: .*true or false"),
        ({"fps": float("nan")}, "^`fps`: "),
        ({"timeout": -1}, "^`timeout`: "),
        ({"overlay_at": "north"}, "needs `overlay`"),
        ({"join": True}, "list of sources"),
        ({"lossy": 300}, "^`lossy`: .*300"),
        ({"device": "tpu"}, "^`device`: "),
        ({"backend": "gpu"}, "^`backend`: "),
        ({"delay": "long"}, "^`delay`: "),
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
        (lambda: frameseam.composite(ORBIT, max_frames=9), (frameseam.LimitError,), "limit is 9 .`max_frames`"),
        (lambda: frameseam.composite(ROCKET, max_memory=10**6), (frameseam.OutOfMemoryError, MemoryError), "budget"),
        (lambda: slow_job(timeout=0.05, backend="cpu"), (frameseam.TimedOutError, TimeoutError), "deadline"),
        (lambda: frameseam.composite(ORBIT, device=99), (frameseam.NoDeviceError,), "driver|device"),
        (lambda: frameseam.seamcarve(ORBIT, remove=b"text"), (frameseam.BadInputError,), "^`remove`: not a picture"),
        (lambda: frameseam.composite(ORBIT).encode("gif", max_bytes=9), (frameseam.CannotFitError, ValueError), "fit"),
        (lambda: frameseam.seamcarve(ORBIT, remove="auto"), (frameseam.BadOptionsError,), "^`remove`: "),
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
        (lambda: frameseam.composite(ROCKET).encode("png", quality=9), "`quality` has no effect on png"),
        (lambda: frameseam.composite(ORBIT, fps=5).frames(), "`fps` has no effect on frames"),
        (lambda: frameseam.seamcarve(ORBIT, width=159, background="red").frames(), "`background` has no effect"),
        (lambda: frameseam.composite(ORBIT, delay=5).frames(), "`delay` has no effect"),
        (lambda: frameseam.composite(ORBIT, filter="nearest").frames(), "no effect without a size"),
    ],
)
def test_an_idle_option_warns(run, message):
    with pytest.warns(frameseam.IgnoredWarning, match=message):
        run()


def test_engines_do_not_pile_up():
    for frames in range(24, 64):
        assert len(frameseam.composite(ORBIT, width=4, max_frames=frames).frames()) == 24
    assert len(frameseam._engines._engines) <= frameseam._engines.MAX_ENGINES
