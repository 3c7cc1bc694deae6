"""Seeded files, and how Pillow opens them."""

import io

import numpy as np
from PIL import Image

from common import COFFEE, ROCKET

PHOTOS = [Image.open(path).convert("RGB") for path in (ROCKET, COFFEE)]


def seeded_file(seed, longest=600):
    """Two in three are JPEGs, in every form that Pillow writes, and the rest are PNGs."""
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(1, [rng.choice([20, 100, longest, longest])] * 2, endpoint=True).tolist())
    noise = Image.fromarray(rng.integers(0, 256, (*size[::-1], 3), np.uint8))
    image = noise if seed % 7 == 0 else PHOTOS[seed % 2].resize(size)
    file = io.BytesIO()
    if seed % 3:
        form = rng.choice([{}, {}, {"optimize": True}, {"progressive": True}, {"restart_marker_blocks": 3}])
        form |= {"quality": int(rng.integers(20, 101)), "subsampling": int(rng.integers(3))}
        # Pillow cannot optimise a file that is much larger than usual.
        form["quality"] = min(form["quality"], 75) if image is noise else form["quality"]
        image = image.convert(rng.choice(["RGB"] * 8 + ["L", "CMYK"]))
        image.save(file, "JPEG", icc_profile=None, **form)
    else:
        image = image.convert(rng.choice(["RGB", "RGB", "L", "P", "RGBA", "1"]))
        if image.mode == "RGBA":
            image.putalpha(noise.getchannel(0))
        image.save(file, "PNG", icc_profile=None, compress_level=1)
    return file.getvalue()


def opened(file):
    return Image.open(io.BytesIO(file)).convert("RGB")
