"""Python's own values as options, results' own warnings, and many files in one call."""

import asyncio
import pickle

import numpy as np
import pytest

import frameseam
from common import COFFEE, ORBIT, ROCKET, noise

DOT = noise(3, 3, 3)


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ({"crop": (10, 20, 30, 40)}, {"crop": "30x40+10+20"}),
        ({"crop": np.array([9.6, 20, 30.3, 40])}, {"crop": "30x40+10+20"}),
        ({"background": (1, 2, np.uint8(255))}, {"background": "#0102ff"}),
        ({"background": [1, 2, 3, 4]}, {"background": "#01020304"}),
        ({"aspect": (16, 9)}, {"aspect": "16:9"}),
        ({"overlay": DOT, "overlay_at": (-1, 7)}, {"overlay": DOT, "overlay_at": "-1+7"}),
        ({"overlay": DOT, "overlay_at": ("south", 2, 3)}, {"overlay": DOT, "overlay_at": "south+2+3"}),
        ({"frames": range(4, 9)}, {"frames": "4..9"}),
        ({"frames": range(0, 9, 4)}, {"frames": "..9", "step": 4}),
        ({"frames": slice(20, None)}, {"frames": "20.."}),
    ],
)
def test_a_value_stands_for_its_text(values, text):
    assert np.array_equal(frameseam.composite(ORBIT, **values).frames(), frameseam.composite(ORBIT, **text).frames())


def test_a_mask_may_be_a_tuple_or_a_list_of_them():
    def carved(protect):
        return frameseam.seamcarve(noise(20, 30, 3), width=20, protect=protect).frames()

    assert np.array_equal(carved((0, 0, 9, 20)), carved("9x20+0+0"))
    assert np.array_equal(carved([(0, 0, 9, 20), "4x20+26+0"]), carved(["9x20+0+0", "4x20+26+0"]))


@pytest.mark.parametrize(
    "options",
    [
        {"crop": (1, 2, 3)},
        {"background": (0.5, 0.5, 0.5)},
        {"aspect": (1, 2, 3)},
        {"frames": range(-1, 3)},
        {"frames": range(0)},
    ],
)
def test_a_bad_value_is_refused_by_its_name(options):
    with pytest.raises(frameseam.BadOptionsError, match=f"^`{next(iter(options))}`: "):
        frameseam.composite(ORBIT, **options)


def test_an_array_of_a_files_bytes_is_that_file():
    array = np.fromfile(ORBIT, np.uint8)
    assert frameseam.info(array) == frameseam.info(ORBIT)
    assert frameseam.composite([array, array], join=True).frames().shape[0] == 2 * frameseam.info(ORBIT).frames


def test_a_result_carries_its_own_warnings(tmp_path):
    job = frameseam.seamcarve(ORBIT.read_bytes()[:1200], width=150)
    with pytest.warns(frameseam.DamagedWarning):
        results = [
            job.encode("apng"),
            job.frames(),
            job.save(tmp_path / "a.png"),
            job.sheet()[0],
            job.seam_map(),
            job.uv(),
        ]
    for result in pickle.loads(pickle.dumps(results)):
        assert list(map(type, result.warnings)) == [frameseam.DamagedWarning]
    assert frameseam.composite(DOT).encode("png").warnings == []


def test_many_pictures_are_encoded_in_one_call():
    sources = [ROCKET, b"text", frameseam.composite(COFFEE, crop=(0, 0, 50, 99), quality=20), DOT]
    with pytest.warns(frameseam.SkippedWarning, match="^file 1 is None"):
        files = frameseam.encode_many(sources, "jpeg", width=40)
    assert files == [
        frameseam.composite(ROCKET, width=40).encode("jpeg"),
        None,
        sources[2].composite(width=40).encode("jpeg"),
        frameseam.composite(DOT, width=40).encode("jpeg"),
    ]
    assert (list(files.errors), files.warnings) == ([1], {})


def test_a_batch_of_pixels_is_encoded_picture_by_picture():
    batch = noise(5, 6, 7, 3)
    files = asyncio.run(frameseam.encode_many_async(batch, "png"))
    assert np.array_equal(frameseam.load_images(files, (6, 7)), batch)
    with pytest.raises(frameseam.BadOptionsError, match="^`format`"):
        frameseam.encode_many(batch, "doc")
