"""What calls give besides tensors, and what all results say of themselves."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import FrameseamError


class File(bytes):
    """The bytes of a file."""

    warnings: list[Warning]
    """Those of the job that made it."""


class Saved(NamedTuple):
    """A file that has been written."""

    path: Path
    warnings: list[Warning]


class Placeholders(NamedTuple):
    """What a page shows while a picture loads."""

    thumbhash: str
    """In base64."""
    blurhash: str
    dominant_color: str | None
    """As #rrggbb, or None if the picture is wholly transparent."""


class Fates:
    """How the sources of a batch have fared."""

    errors: dict[int, FrameseamError]
    """Why each source that failed did so, by its index."""
    warnings: dict[int, list[Warning]]
    """The warnings of each source that has any, by its index."""


class Files(list[bytes | None], Fates):
    """A file for each source, or `None` for one that failed."""


class Placements(Fates):
    """Where each picture lies in its image. For a source that failed, all numbers are zero."""

    sizes: NDArray[np.int64]
    """(images, 2): the height and width of each source."""
    crops: NDArray[np.int64]
    """(images, 4): the part of each source that was resized, as its left, top, width and height."""
    regions: NDArray[np.int64]
    """(images, 4): where that part lies in the image, in the same form. It sticks out where it was cut off."""
    flips: NDArray[np.bool_]
    """(images,): whether it is mirrored there."""
    transforms: NDArray[np.float64]
    """(images, 2, 3): the matrix that takes (x, y, 1) in a source to (x, y) in its image."""
    indices: NDArray[np.int64]
    """(images,): where each source stands in the list that was given."""
