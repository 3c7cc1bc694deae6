"""Pillow's images as sources. This is imported only once one has been given.

An image is copied into an uncompressed file. Its orientation, colours and timing are then read by the same code as
those of the file that it came from.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from .errors import BadInputError

LOSSY_FORMATS = ("JPEG", "MPO", "HEIF", "AVIF")
#: Pages, layers and a phone's extra pictures are frames to Pillow too.
PAGED_FORMATS = ("TIFF", "MPO", "PSD", "HEIF")
#: Those that only a TIFF holds.
TIFF_MODES = ("CMYK", "LAB")
DEEP_MODES = {"I;16": "<u2", "I;16L": "<u2", "I;16B": ">u2", "I;16N": "=u2"}
#: PNG's, by the number of channels.
COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
#: PNG gives its gamma and chromaticities in these parts of 1.
PNG_UNIT = 100_000
INCHES_IN_A_METRE = 100 / 2.54

Chunk = tuple[bytes, bytes]


def file_of(image: Image.Image) -> bytes:
    """A copy of the image that frameseam can read."""
    try:
        image.load()
        if image.mode == "F":
            raise ValueError("floats have no agreed range; convert it to another mode")
        if getattr(image, "is_animated", False) and image.format not in PAGED_FORMATS:
            return _png(_animation(image))
        return _tiff(image) if image.mode in TIFF_MODES else _png(_still(image))
    # Its decoders raise all kinds.
    except Exception as error:
        raise BadInputError(f"Pillow cannot give the image: {error}") from error


def _tiff(image: Image.Image) -> bytes:
    file = io.BytesIO()
    tags = {ExifTags.Base.Orientation: image.getexif().get(ExifTags.Base.Orientation, 1)}
    image.save(
        file, "TIFF", compression="raw", icc_profile=image.info.get("icc_profile"), tiffinfo=tags, dpi=_dpi(image)
    )
    return file.getvalue()


def _png(chunks: Iterator[Chunk]) -> bytes:
    parts = [b"\x89PNG\r\n\x1a\n"]
    for name, data in (*chunks, (b"IEND", b"")):
        parts += [struct.pack(">I", len(data)), name, data, struct.pack(">I", zlib.crc32(data, zlib.crc32(name)))]
    return b"".join(parts)


def _still(image: Image.Image) -> Iterator[Chunk]:
    samples = _samples(image)
    yield _header(samples)
    yield from _descriptions(image)
    yield b"IDAT", _stored(samples)


def _animation(image: Image.Image) -> Iterator[Chunk]:
    position = image.tell()
    image.seek(0)
    # An APNG may begin with a picture that is only for viewers that do not animate.
    numbers = range(bool(image.info.get("default_image")), getattr(image, "n_frames", 1))
    yield _header(np.asarray(image.convert("RGBA")))
    yield from _descriptions(image)
    yield b"acTL", struct.pack(">II", len(numbers), _plays(image))
    for count, number in enumerate(numbers):
        image.seek(number)
        data = _stored(np.asarray(image.convert("RGBA")))
        seconds = Fraction(image.info.get("duration", 0)) / 1000
        # Both parts of the fraction have 16 bits.
        delay = seconds.limit_denominator(0xFFFF // int(seconds + 1))
        yield b"fcTL", struct.pack(">5I2H2x", max(2 * count - 1, 0), *image.size, 0, 0, *delay.as_integer_ratio())
        yield (b"fdAT", struct.pack(">I", 2 * count) + data) if count else (b"IDAT", data)
    image.seek(position)


def _plays(image: Image.Image) -> int:
    """A GIF counts its repeats, and other formats their plays. In all, 0 is forever."""
    if image.format != "GIF":
        return int(image.info.get("loop", 0))
    repeats = image.info.get("loop")
    return 1 if repeats is None else int(repeats and repeats + 1)


def _samples(image: Image.Image) -> NDArray[Any]:
    """(height, width, channels), as a PNG has them."""
    if image.mode == "I":
        image = image.convert("I;16")
    if image.mode in DEEP_MODES:
        grey = np.frombuffer(image.tobytes(), DEEP_MODES[image.mode]).reshape(image.height, image.width)
        channels = [grey, (grey != image.info["transparency"]) * 0xFFFF] if "transparency" in image.info else [grey]
        return np.dstack(channels).astype(">u2")
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode)))


def _header(samples: NDArray[Any]) -> Chunk:
    height, width, channels = samples.shape
    return b"IHDR", struct.pack(">2I2B3x", width, height, 8 * samples.itemsize, COLOR_TYPES[channels])


def _stored(samples: NDArray[Any]) -> bytes:
    """Each row begins with 0, for no filter."""
    rows = np.pad(samples.reshape(len(samples), -1).view(np.uint8), ((0, 0), (1, 0)))
    return zlib.compress(rows.data, 0)


def _descriptions(image: Image.Image) -> Iterator[Chunk]:
    info = image.info
    if profile := info.get("icc_profile"):
        yield b"iCCP", b"profile\0\0" + zlib.compress(profile, 0)
    for name, numbers in (b"gAMA", np.ravel(info.get("gamma", ()))), (b"cHRM", info.get("chromaticity", ())):
        if len(numbers) and "srgb" not in info:
            yield name, b"".join(struct.pack(">I", round(number * PNG_UNIT)) for number in numbers)
    if dpi := _dpi(image):
        yield b"pHYs", struct.pack(">2IB", *(round(each * INCHES_IN_A_METRE) for each in dpi), 1)
    if isinstance(xmp := info.get("xmp"), bytes):
        yield b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + xmp
    if exif := _exif(image):
        yield b"eXIf", exif


def _dpi(image: Image.Image) -> tuple[float, ...] | None:
    """An image that was made from another has that one's figures, though it may have been stretched."""
    dpi = tuple(map(float, image.info.get("dpi", ()))) if image.format else ()
    return dpi if len(dpi) == 2 and all(0 < each < 0xFFFF for each in dpi) else None


def _exif(image: Image.Image) -> bytes:
    """The file's own, unless the image has been given another orientation since."""
    stored, own = image.info.get("exif", b""), Image.Exif()
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    own.load(stored)
    if own.get(ExifTags.Base.Orientation, 1) == orientation:
        return bytes(stored)
    own = Image.Exif()
    own[ExifTags.Base.Orientation] = orientation
    return own.tobytes()
