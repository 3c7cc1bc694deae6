"""Inputs and helpers that the tests share."""

import io
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms

import frameseam

ROOT = Path(__file__).resolve().parents[2]
ORBIT, ROCKET, COFFEE = (ROOT / "samples" / name for name in ("orbit.gif", "rocket.jpg", "coffee.jpg"))
# The installed command, unless another build of it is named.
COMMAND = os.environ.get("FRAMESEAM_COMMAND", Path(sys.executable).with_name("frameseam"))


def python(code, check=True, timeout=120):
    """Runs a script in a process of its own, which can import this file."""
    script = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n{textwrap.dedent(code)}"
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=timeout, check=False
    )
    assert result.returncode == 0 or not check, result.stderr
    return result


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def file_of(frames, format, **options):
    """Pillow's file of one array, or of a list of them."""
    first, *others = map(Image.fromarray, frames if isinstance(frames, list) else [frames])
    file = io.BytesIO()
    first.save(file, format, **({"save_all": True, "append_images": others} if others else {}), **options)
    return file.getvalue()


def slow_job(**options):
    """It takes minutes on the CPU."""
    return frameseam.composite(noise(1000, 64, 64, 3), width=1000).seamcarve(width=10, temporal="per-frame", **options)


def swapped_profile():
    """sRGB's, with red and blue changing places."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
