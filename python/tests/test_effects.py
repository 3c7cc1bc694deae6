"""Effects, text and placeholders, and jobs that other jobs read."""

import pickle

import numpy as np
import pytest

import frameseam
from common import COFFEE, ORBIT, ROCKET, ROOT

FONT = ROOT / "assets/DejaVuSans-Bold.ttf"


def test_tuples_stand_for_their_text():
    own = {
        "gravity": (0.3, 0.6), "crop": ("10%", 0, "80%", 300), "pad": (1, 2), "text_at": ("south", 0, 9),
        "text_box": ("50%", 40), "text_color": (255, 0, 0), "text_outline": (0, 0, 255, 128), "font": [FONT.read_bytes()],
    }  # fmt: skip
    written = {
        "gravity": "30%,60%", "crop": "80%x300+10%+0", "pad": "1,2,1,2", "text_at": "south+0+9",
        "text_box": "50%x40", "text_color": "red", "text_outline": "#0000ff80", "font": FONT,
    }  # fmt: skip
    first, second = (frameseam.composite(ROCKET, aspect=1, text="Go", **options) for options in (own, written))
    assert first.encode("png") == pickle.loads(pickle.dumps(second)).encode("png")


def test_a_job_is_an_overlay_with_its_own_timing():
    sticker = frameseam.composite(ORBIT, width=40, hue=90, speed=2)
    made = frameseam.composite(COFFEE, overlay=sticker).frames()
    assert np.array_equal(made, frameseam.composite(COFFEE, overlay=sticker.encode("apng")).frames())
    assert made.delays == [30] * 24


def test_jobs_are_joined():
    card = frameseam.composite(ROCKET, width=160, height=120, fit="cover", text="The end")
    made = frameseam.composite([frameseam.composite(ORBIT, frames="..3"), card], join=True, delay=500).frames()
    assert made.delays == [60, 60, 60, 500]
    assert np.array_equal(made[3], card.frames()[0])
    with pytest.raises(frameseam.BadInputError, match="a job is not a source"):
        frameseam.composite(card)


def test_placeholders_are_of_the_source_or_of_a_jobs_result():
    assert frameseam.info(COFFEE).placeholders is None
    assert frameseam.info(COFFEE, placeholders=True).placeholders == frameseam.composite(COFFEE).placeholders()
    assert frameseam.composite(COFFEE, brightness=0).placeholders().dominant_color == "#000000"


def test_clips_take_effects_and_chosen_frames():
    frames = frameseam.composite(ORBIT, background="black", grayscale=True).frames()[..., :3]
    clips = frameseam.load_clips([ORBIT] * 2, size=(120, 160), grayscale=True, indices=np.array([[5, 0], [1, 23]]))
    assert np.array_equal(clips, frames[[[5, 0], [1, 23]]])
    clips = frameseam.load_clips([ORBIT], size=(120, 160), grayscale=True, times=[0, 0.06, 0.119])
    assert np.array_equal(clips[0], frames[[0, 1, 1]])
    with pytest.warns(frameseam.SkippedWarning, match="no frame 24"):
        assert frameseam.load_clips([ORBIT, ROCKET], indices=[24]).errors.keys() == {0}


@pytest.mark.parametrize(
    "options",
    [
        {"indices": [0.5]}, {"indices": [-1]}, {"indices": []}, {"indices": [[0], [0, 1]]}, {"indices": [[0]] * 3},
        {"times": [float("nan")]}, {"times": "soon"}, {"indices": [0], "times": [0]}, {"indices": [0], "frames": 2},
    ],
)  # fmt: skip
def test_a_wrong_choice_of_frames_is_refused(options):
    with pytest.raises(frameseam.BadOptionsError):
        frameseam.load_clips([ORBIT] * 2, **options)
