"""Pillow's images as sources. This is imported only once one has been given."""

import io

import numpy as np
from PIL import ExifTags, Image, ImageSequence

from ._arrays import Frames
from .errors import BadInputError

#: Those that a TIFF holds as they are.
TIFF_MODES = ("1", "L", "LA", "RGB", "RGBA", "CMYK", "LAB", "I;16", "I;16B", "I;16L")
#: Browsers show a frame of 10 ms or less for this long.
DEFAULT_DELAY = 100


def hold(image: Image.Image) -> bytes | Frames:
    """A copy of the image that frameseam can read."""
    try:
        image.load()
        # Pages, layers and a phone's extra pictures are frames to Pillow too.
        is_animation = getattr(image, "is_animated", False) and image.format not in ("TIFF", "MPO", "PSD")
        return _animation(image) if is_animation else _still(image)
    # Its decoders raise all kinds.
    except Exception as error:
        raise BadInputError(f"Pillow cannot give the image: {error}") from error


def _still(image: Image.Image) -> bytes:
    """An uncompressed TIFF, so that the profile, the depth and the orientation count as any file's do."""
    if image.mode == "F":
        raise ValueError("floats have no agreed range; convert it to another mode")
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    profile = image.info.get("icc_profile")
    if image.mode == "I":
        image = image.convert("I;16")
    elif "transparency" in image.info or image.mode not in TIFF_MODES:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    file = io.BytesIO()
    tags = {ExifTags.Base.Orientation: orientation}
    image.save(file, "TIFF", compression="raw", icc_profile=profile, tiffinfo=tags)
    return file.getvalue()


def _animation(image: Image.Image) -> Frames:
    position = image.tell()
    pictures, delays = [], []
    for frame in ImageSequence.Iterator(image):
        pictures.append(np.asarray(_in_srgb(frame.convert("RGBA"))))
        delay = frame.info.get("duration", 0)
        delays.append(delay if delay > 10 else DEFAULT_DELAY)
    image.seek(position)
    frames = np.stack(pictures).view(Frames)
    frames.delays = delays
    return frames


def _in_srgb(picture: Image.Image) -> Image.Image:
    if not (profile := picture.info.get("icc_profile")):
        return picture
    # Not every build of Pillow has it.
    from PIL import ImageCms

    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    return ImageCms.profileToProfile(picture, source, ImageCms.createProfile("sRGB")) or picture
