import numpy as np
import pytest

import frameseam
from common import ORBIT, ROCKET, file_of, noise, slow_job

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
LEVELS = [np.full((6, 8, 3), level, np.uint8) for level in (10, 20, 30)]


@pytest.mark.parametrize("format", ["GIF", "WEBP", "PNG"])
def test_frames_are_evenly_spaced_in_time(format):
    file = file_of(LEVELS, format, duration=[100, 500, 200], lossless=True)
    assert frameseam.load_clips([file], frames=8, size=2)[0, :, 0, 0, 0].tolist() == [10, 20, 20, 20, 20, 20, 30, 30]
    assert frameseam.load_clips([file], frames=2, size=2)[0, :, 0, 0, 0].tolist() == [10, 20]


def test_a_clip_is_its_source_cropped_and_laid_on_black():
    sources = [ORBIT, ROCKET.read_bytes(), noise(3, 50, 20, 4)]
    clips = frameseam.load_clips(iter(sources), frames=5, size=(32, 48))
    assert (clips.shape, clips.dtype, clips.errors) == ((3, 5, 32, 48, 3), np.uint8, {})
    for clip, source in zip(clips, sources, strict=True):
        job = frameseam.composite(source, width=48, height=32, fit="cover", background="black", sample=5, backend="cpu")
        assert np.array_equal(clip, job.frames()[..., :3])


def test_padding_has_the_background():
    clip = frameseam.load_clips([LEVELS[0]], 1, (16, 8), fit="contain", background="#010203", gravity="north")[0, 0]
    assert (clip[0, 0].tolist(), clip[-1, -1].tolist()) == ([10, 10, 10], [1, 2, 3])


@pytest.mark.parametrize("dtype", ["float32", np.float16])
@pytest.mark.parametrize(
    ("axes", "order"), [("thwc", (0, 1, 2, 3, 4)), ("tchw", (0, 1, 4, 2, 3)), ("cthw", (0, 4, 1, 2, 3))]
)
def test_floats_in_each_order(dtype, axes, order):
    levels = frameseam.load_clips([ORBIT, ROCKET], 4, (5, 7))
    got = frameseam.load_clips([ORBIT, ROCKET], 4, (5, 7), dtype=dtype, axes=axes, mean=np.array(MEAN), std=STD)
    expected = (levels.astype(np.float32) / np.float32(255) - np.float32(MEAN)) / np.float32(STD)
    assert got.dtype == dtype and got.flags.c_contiguous
    assert np.array_equal(got, expected.astype(dtype).transpose(order))


def test_a_bad_source_is_reported_by_its_index():
    cut = ORBIT.read_bytes()[:1200]
    sources = [b"text", ORBIT, None, "no.gif", cut, noise(200, 200, 3), ORBIT]
    with pytest.warns(frameseam.FrameseamWarning) as caught:
        clips = frameseam.load_clips(sources, 2, 8, dtype="float32", mean=0.5, max_frame_pixels=30_000)
    kinds = {index: type(error).__name__ for index, error in clips.errors.items()}
    assert kinds == {0: "BadInputError", 2: "BadInputError", 3: "NotFoundError", 5: "LimitError"}
    assert [bool(clip.any()) for clip in clips] == [index not in kinds for index in range(7)]
    assert np.array_equal(clips[1], clips[6])
    issued = {(warning.category.__name__, str(warning.message)[:6]) for warning in caught}
    assert issued == {("DamagedWarning", "clip 4")} | {("SkippedWarning", f"clip {index}") for index in kinds}


def test_a_slow_source_does_not_spend_the_time_of_the_next():
    with pytest.warns(frameseam.SkippedWarning):
        clips = frameseam.load_clips([slow_job(), ORBIT], 1000, 4, threads=1, timeout=2)
    assert {index: type(error) for index, error in clips.errors.items()} == {0: frameseam.TimedOutError}


def test_a_source_may_be_a_job():
    job = frameseam.composite(ORBIT, frames="4..12", crop="60x60+50+30", flip="horizontal")
    assert np.array_equal(frameseam.load_clips([job], 4, 16), frameseam.load_clips([job.frames()], 4, 16))
    with pytest.warns(frameseam.IgnoredWarning, match="clip 0: a job's `threads`"):
        frameseam.load_clips([job.composite(threads=1)], 4, 16)


def test_no_source_gives_no_clip():
    assert frameseam.load_clips([]).shape == (0, 8, 224, 224, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frames": 0}, "empty"),
        ({"size": (1, 2, 3)}, "^`size`: "),
        ({"size": "big"}, "^`size`"),
        ({"width": 3}, 'no option "width"'),
        ({"mean": 0.5}, "for floats"),
        ({"dtype": "float32", "std": 0}, "cannot be 0"),
        ({"dtype": "int8"}, "^`dtype`: "),
        ({"dtype": "bfloat16"}, "only for clips on a GPU"),
        ({"fit": "snug"}, "^`fit`: "),
    ],
)
def test_bad_options_fail_the_call(options, message):
    with pytest.raises(frameseam.BadOptionsError, match=message):
        frameseam.load_clips([ORBIT], **options)


def test_one_source_is_not_a_list_and_a_vast_tensor_is_refused():
    with pytest.raises(frameseam.BadOptionsError, match="list of sources"):
        frameseam.load_clips(str(ORBIT))
    with pytest.raises(frameseam.LimitError):
        frameseam.load_clips([ORBIT], size=10**6)
