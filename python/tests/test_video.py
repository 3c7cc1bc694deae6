"""Video files. They need ffmpeg."""

import shutil
import subprocess

import numpy as np
import pytest

import frameseam
from common import COFFEE, COMMAND, ORBIT

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")


@pytest.fixture
def fade(tmp_path):
    """Twenty frames of 100 ms, each 12 levels lighter than the last."""
    levels = np.arange(0, 240, 12, np.uint8)
    return frameseam.composite(np.tile(levels[:, None, None, None], (1, 48, 64, 3))).save(tmp_path / "fade.mp4").path


def numbers(frames):
    return (frames[..., 0, 0, 0] / 12).round().tolist()


def test_a_video_is_read_from_a_path_or_from_bytes(fade):
    assert frameseam.info(fade)[:3] == ("mp4", 64, 48)
    assert numbers(frameseam.composite(fade.read_bytes(), start=1.5).frames()) == [15, 16, 17, 18, 19]
    with pytest.raises(frameseam.BadInputError, match="where ffmpeg may be started"):
        frameseam.composite(fade, no_video=True).frames()


def test_a_file_is_the_programs_and_keeps_its_sound(tmp_path):
    source = tmp_path / "in.mov"
    tone = "-v error -f lavfi -i testsrc2=64x48:25:1 -f lavfi -i sine=d=1"
    subprocess.run(["ffmpeg", *tone.split(), source], check=True)
    wanted = subprocess.check_output([COMMAND, "composite", source, "-o-", "--format=mp4", "--hue=90", "--backend=cpu"])
    job = frameseam.composite(source, hue=90)
    assert job.encode("mp4") == wanted == frameseam.encode_many([job], "mp4")[0]
    assert b"mp4a" in wanted and b"mp4a" not in job.encode("mp4", audio="none")


def test_clips_have_the_chosen_frames_or_times(fade):
    assert numbers(frameseam.load_clips([fade], frames=4, size=8)) == [[0, 5, 10, 15]]
    clips = frameseam.load_clips([fade, fade.read_bytes()], size=8, indices=[[3, 1], [19, 19]])
    assert numbers(clips) == [[3, 1], [19, 19]]
    assert numbers(frameseam.load_clips([fade], size=8, times=[0.3, 1.25])) == [[3, 12]]
    with pytest.warns(frameseam.SkippedWarning, match="no frame at 2.5 s"):
        assert frameseam.load_clips([fade, ORBIT], times=[2.5]).errors.keys() == {0, 1}


def test_a_video_is_an_overlay_or_by_a_job_a_part_of_a_join(fade):
    made = frameseam.composite(COFFEE, overlay=fade, overlay_at="northwest").frames()
    assert numbers(made) == list(range(20))
    parts = [frameseam.composite(fade, frames=range(first, first + 2)) for first in (9, 1)]
    assert numbers(frameseam.composite(parts, join=True).frames()) == [9, 10, 1, 2]
