import io
import os
import threading

import numpy as np
import pytest
from PIL import Image

import frameseam
from common import ORBIT, ROCKET, file_of, noise, swapped_profile


def frames(source, **options):
    return frameseam.composite(source, **options).frames()


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize(
    "kind",
    [
        lambda path: path,
        str,
        lambda path: bytearray(path.read_bytes()),
        lambda path: memoryview(path.read_bytes()),
        lambda path: io.BytesIO(path.read_bytes()),
        Image.open,
        frames,
    ],
)
def test_every_kind_gives_the_same_animation_each_time(kind):
    expected, job = frames(ORBIT.read_bytes()), frameseam.composite(kind(ORBIT))
    assert (expected.shape, expected.delays) == ((24, 120, 160, 4), [60] * 24)
    for got in job.frames(), job.frames():
        assert np.array_equal(got, expected) and got.delays == expected.delays


def test_a_file_object_may_be_closed_before_the_job_runs():
    with ROCKET.open("rb") as file:
        job = frameseam.composite(file, width=64)
    assert job.frames().shape == (1, 43, 64, 4)


def test_a_path_may_be_a_pipe(tmp_path):
    video = frameseam.composite(ORBIT, background="black").encode("y4m")
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[video]).start()
    assert np.array_equal(frames(pipe), frames(video))


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDlpack])
@pytest.mark.parametrize(
    ("shape", "channels"),
    [((5, 7), [0, 0, 0]), ((5, 7, 1), [0, 0, 0]), ((5, 7, 2), [0, 0, 0, 1]), ((5, 7, 3), [0, 1, 2]), ((2, 5, 7, 4), [0, 1, 2, 3])],
)  # fmt: skip
def test_arrays_of_each_shape(shape, channels, wrap):
    array = noise(*shape)
    got = frames(wrap(array), delay=40)
    assert np.array_equal(got[..., : len(channels)], array.reshape(len(got), 5, 7, -1)[..., channels])
    assert len(channels) == 4 or (got[..., 3] == 255).all()
    assert len(got) == 1 or got.delays == [40, 40]


def test_views_and_read_only_arrays():
    view = noise(3, 4, 9, 8).transpose(0, 2, 3, 1)[::2, ::-1, 1:]
    view.flags.writeable = False
    assert np.array_equal(frames(view), view)


def test_sixteen_bits_are_kept():
    deep = noise(4, 6, 2).view("<u2")[..., 0]
    for source in deep, deep.astype(">u2"), Image.fromarray(deep), Image.fromarray(deep.astype(np.int32)):
        assert np.array_equal(Image.open(io.BytesIO(frameseam.composite(source).encode("png"))), deep)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "RGBX", "CMYK", "YCbCr", "HSV"])
def test_pillow_modes(mode):
    image = Image.fromarray(noise(6, 9, 4)).convert("RGBA" if "A" in mode else "RGB").convert(mode.replace("PA", "P"))
    image = image.convert(mode)
    expected = image.convert("RGBA" if "A" in mode else "RGB").convert("RGBA")
    assert np.abs(frames(image)[0].astype(int) - np.asarray(expected)).max() <= (mode == "CMYK")


def test_a_pillow_image_keeps_its_transparency_and_its_orientation():
    exif = Image.Exif()
    exif[0x0112] = 6
    picture = noise(6, 9, 3)
    for file in (
        file_of(picture, "PNG", transparency=tuple(picture[0, 0].tolist())),
        file_of(picture, "PNG", exif=exif),
        file_of(picture, "TIFF", exif=exif),
        file_of([picture, noise(3, 3, 3)], "TIFF"),
    ):
        got = frames(Image.open(io.BytesIO(file)))
        assert np.array_equal(got, frames(file, frame=0))


def files_with_more_than_pixels():
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "a maker"
    film = list(noise(3, 6, 9, 3))
    timing = {"duration": [30, 10, 70]}
    return {
        "turned APNG": file_of(film, "PNG", exif=exif, loop=2, **timing),
        "turned WebP": file_of(film, "WEBP", exif=exif, lossless=True, loop=3, **timing),
        "APNG with a default image": file_of(film, "PNG", default_image=True, duration=[30, 70]),
        "APNG with a profile": file_of(film, "PNG", icc_profile=swapped_profile(), **timing),
        "GIF that plays once": file_of(film, "GIF", **timing),
        "GIF that repeats": file_of(film, "GIF", loop=2, **timing),
        "fax": file_of(film[0], "PNG", dpi=(200, 100)),
        "photo": file_of(film[0], "JPEG", exif=exif, dpi=(300, 300)),
        "deep grey with a hole": file_of(np.arange(12, dtype=np.uint16).reshape(3, 4) * 999, "PNG", transparency=999),
    }


@pytest.mark.parametrize("name", files_with_more_than_pixels())
def test_a_pillow_image_gives_what_its_bytes_give(name):
    file = files_with_more_than_pixels()[name]
    for color in "srgb", "keep":
        own, pillows = (
            frameseam.composite(source, color=color).encode("webp", keep_metadata=True)
            for source in (file, Image.open(io.BytesIO(file)))
        )
        assert frameseam.info(own) == frameseam.info(pillows) and np.array_equal(frames(own), frames(pillows))
        assert (b"a maker" in own) == (b"a maker" in pillows)


@pytest.mark.parametrize(("mode", "dtype"), [("I;16N", "=u2"), ("I;16B", ">u2"), ("I;16L", "<u2")])
def test_sixteen_bits_in_each_byte_order(mode, dtype):
    deep = noise(4, 6, 2).view("<u2")[..., 0]
    image = Image.frombytes(mode, (6, 4), deep.astype(dtype).tobytes())
    assert np.array_equal(Image.open(io.BytesIO(frameseam.composite(image).encode("png"))), deep)


def test_colour_is_srgb_unless_it_is_kept():
    red, dark = (np.full((4, 4, 3), (level, 0, 0), np.uint8) for level in (255, 128))
    for pictures in red, [red, dark]:
        file = file_of(pictures, "PNG", icc_profile=swapped_profile())
        for source in file, Image.open(io.BytesIO(file)):
            assert frames(source)[0, 0, 0].tolist() == pytest.approx([0, 0, 255, 255], abs=2)
            assert frameseam.load_clips([source], 1, 1).ravel().tolist() == pytest.approx([0, 0, 255], abs=2)
        assert frames(file, color="keep")[0, 0, 0].tolist() == [255, 0, 0, 255]


def test_a_pillow_animation_is_left_at_its_frame():
    image = Image.open(ORBIT)
    image.seek(5)
    assert (len(frames(image)), image.tell()) == (24, 5)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty|not a picture"),
        (None, "not NoneType"),
        ([b"a"], "join=True"),
        (io.StringIO("text"), "binary mode"),
        (np.zeros(9, np.uint8), "not a picture"),
        (np.zeros(9, bool), "1 axes"),
        (np.zeros((3, 20, 30), np.uint8), "last axis has 30"),
        (np.zeros((5, 5, 3)), "float64"),
        (np.zeros((0, 5, 3), np.uint8), "no area"),
        (np.zeros((0, 5, 5, 3), np.uint8), "0 bytes"),
        (Image.new("F", (2, 2)), "floats"),
        (Image.open(io.BytesIO(ROCKET.read_bytes()[:5000])), "truncated"),
    ],
)
def test_a_bad_source_names_its_fault(source, cause):
    with pytest.raises(frameseam.BadInputError, match=cause):
        frames(source)
