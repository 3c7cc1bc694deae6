"""The options, as types for keyword arguments. Each is a plain dictionary.

build-support/python-options makes this file from the library's schema.
"""

import os
from collections.abc import Sequence
from typing import Literal, TypedDict

from ._sources import Source


class EngineOptions(TypedDict, total=False):
    """Jobs for which these are equal share an engine."""

    backend: Literal["auto", "cuda", "cpu"] | None
    """Where the work runs; auto takes whichever finishes sooner."""
    lzw: Literal["auto", "device", "host"] | None
    """Where the CUDA backend decodes GIF data."""
    max_carve_work: int | None
    """Pixels searched, over all seams."""
    max_device_memory: int | None
    """Bytes of GPU memory for all of the engine's jobs and results; by default half of the card's."""
    max_frame_pixels: int | None
    """Pixels in one input frame."""
    max_frames: int | None
    """Frames in an input."""
    max_input_bytes: int | None
    """Bytes of an input."""
    max_memory: int | None
    """Bytes of host memory for all of the engine's jobs."""
    max_output_bytes: int | None
    """Bytes of a file or of frames in host memory."""
    max_output_pixels: int | None
    """Pixels in one output frame or sheet."""
    max_total_pixels: int | None
    """Pixels in all frames of an input or an output."""
    model_dir: str | os.PathLike[str] | None
    """A folder with DINOv2's model.safetensors; by default Hugging Face's cache."""
    threads: int | None
    """Threads for the work on the host; by default one for each core."""


class EncodingOptions(TypedDict, total=False):
    """How a file is written."""

    background: str | None
    """What shows through transparency in a format that has none; by default white."""
    color_matrix: Literal["bt601", "bt709", "bt2020"] | None
    """Y4M: the matrix of its colours; by default bt601, or that of a Y4M input which names none."""
    colors: int | None
    """GIF: use at most so many colours, in one palette for all frames."""
    fps: float | str | None
    """Frames a second, by dropping or repeating; the length stays."""
    keep_metadata: bool | None
    """Carry metadata over, location included: EXIF, XMP, IPTC and DPI, or a video file's tags and chapters."""
    lossless: bool | None
    """Lose nothing more, even of a lossy input: a WebP is lossless, and a photo with no format named becomes PNG."""
    lossy: int | None
    """GIF: trade fidelity for size; 30 is slight and 200 coarse."""
    max_bytes: int | None
    """Fit in N bytes, by giving up quality; a GIF or a WebP then gives up colours and frames."""
    no_dither: bool | None
    """GIF: do not dither gradients."""
    quality: int | None
    """Quality; by default 85, and 80 for a video file. Without it, a WebP is lossless if its input is."""
    subsampling: Literal["420", "444", 420, 444] | None
    """JPEG and Y4M: how much colour to keep; by default 420 for a JPEG below quality 90, and otherwise 444."""


class SheetOptions(EncodingOptions, total=False):
    """Of `Job.sheet`."""

    columns: int | None
    """Frames to a row of the sheet; by default it is roughly square."""
    padding: int | None
    """Pixels between the sheet's frames."""


class JobOptions(EncodingOptions, EngineOptions, total=False):
    """Of both jobs."""

    color: Literal["keep", "srgb"] | None
    """Keep a colour profile where the output can carry it, or always convert to sRGB."""
    duration: float | str | None
    """Keep at most SECONDS of the input."""
    frame: int | None
    """Keep only this frame or page, counted from 0."""
    frames: str | None
    """Keep frames, or pages, A up to but not including B, counted from 0."""
    input_matrix: Literal["bt601", "bt709", "bt2020"] | None
    """The matrix of an input video's colours; by default its own, or bt709 if it names none and is HD."""
    start: float | str | None
    """Skip the first SECONDS of an animation or a video. Frames are then counted from there."""
    step: int | None
    """Keep every Nth frame, and the total duration."""
    strict: bool | None
    """Fail on a damaged input, and do not save what can be saved."""
    plays: int | None
    """Play so many times; 0 is forever."""
    reverse: bool | None
    """Play backwards."""
    sample: int | None
    """Keep exactly N frames, evenly spaced in time."""
    speed: float | str | None
    """Play so many times as fast."""
    overlay: Source | None
    """The bytes of the file to lay on the frames."""
    overlay_at: str | None
    """Where it lies: a compass point, +X+Y from the top left, or both, as in southeast+16+16."""
    overlay_opacity: float | str | None
    """How much it covers what lies below."""
    overlay_width: int | str | None
    """Its width, in pixels or percent of the frames'; by default its own."""
    device: object | None
    """Where tensors are left and, but for `backend`, the work runs: "cpu", "cuda" or "cuda:N"."""
    timeout: float | None
    """Give up on a source after so many seconds of work on it."""
    join: bool | None
    """Make one animation of a list of sources."""
    delay: float | Sequence[float] | None
    """Milliseconds for each joined still or each frame of an array, or a list of every frame's."""


class CompositeOptions(JobOptions, total=False):
    """Of `composite`."""

    aspect: float | str | None
    """Crop to these proportions, or reach them as the fit says."""
    crop: str | None
    """Keep only this rectangle (or X,Y,W,H), before resizing."""
    edge: Literal["clamp", "border"] | None
    """What the filter sees past the edges: the edge pixels, or transparency."""
    filter: Literal["auto", "nearest", "linear", "area", "lanczos"] | None
    """The resampling filter; auto is linear up, area down, and lanczos far down."""
    fit: Literal["inside", "cover", "contain", "fill"] | None
    """How the picture goes into the box when both sides are given."""
    flip: Literal["none", "horizontal", "vertical"] | None
    """Mirror, after any turn."""
    gravity: Literal["center", "north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest", "smart"] | None
    """The part that cover keeps, or the side to which contain moves the picture."""
    height: int | str | None
    """Height, in pixels or percent."""
    importance: Source | None
    """What matters in the picture, for smart gravity, in place of what would be found."""
    no_enlarge: bool | None
    """Never scale up: a picture that is too small gives a smaller output, or more padding."""
    rotate: Literal["0", "90", "180", "270", 0, 90, 180, 270] | None
    """Turn clockwise by so many degrees, before anything else."""
    subjects: Literal["builtin", "dinov2"] | None
    """How smart gravity finds subjects."""
    temporal: Literal["shared", "follow"] | None
    """For animations with smart gravity: one crop for all frames, or one that follows the subject."""
    width: int | str | None
    """Width, in pixels or percent; a side not given follows the aspect ratio."""


class SeamcarveOptions(JobOptions, total=False):
    """Of `seamcarve`."""

    amount: float | str | None
    """The share of the change made by seams; scaling makes the rest."""
    aspect: float | str | None
    """Choose the size by its proportions."""
    energy: Literal["forward", "backward"] | None
    """Pay for the edges that a seam makes, or for those that it crosses."""
    height: int | str | None
    """Height, in pixels or percent."""
    importance: Source | None
    """What matters in the picture, in place of what would be found."""
    method: Literal["exact", "ncsc", "smart"] | None
    """Optimal seams, quicker non-cumulative ones, or for photos a smart mix of crop and stretch."""
    protect: Source | Sequence[Source] | None
    """Keep seams out of these masks; auto stands for faces and subjects."""
    ramp: bool | None
    """Carve more with each frame, and scale each back to the input's size; a still becomes an animation."""
    remove: Source | Sequence[Source] | None
    """Carve these masks away."""
    restore_size: bool | None
    """Enlarge back to the original size after removing."""
    rigidity: float | str | None
    """What a seam pays for leaving the straight, on liblqr's scale; 100 is stiff."""
    scale_first: bool | None
    """Scale first, and carve only the change of proportions."""
    seams_per_pass: int | None
    """Take up to this many seams from each search; 16 is quicker than the default of 1, and nearly as good."""
    subjects: Literal["builtin", "dinov2"] | None
    """How the smart method and automatic protection find subjects."""
    temporal: Literal["shared", "per-frame", "follow"] | None
    """For animations: steady seams, a wobbling set for each frame, or with smart a crop that follows."""
    use_map: Source | None
    """Take the seams from this map."""
    view: Literal["energy", "seams", "carving"] | None
    """Give a picture of the work in place of the result."""
    width: int | str | None
    """Width, in pixels or percent; a side not given stays."""


class ClipOptions(EngineOptions, total=False):
    """Of `load_clips`."""

    axes: Literal["thwc", "tchw", "cthw"] | None
    """The order of each clip's axes."""
    dtype: object | None
    """The type of the elements; floats are from 0 to 1 until they are normalised."""
    mean: float | Sequence[float] | None
    """What is taken from each channel's floats."""
    std: float | Sequence[float] | None
    """What they are then divided by."""
    background: str | None
    """Lay the frames on this CSS colour."""
    crop: str | None
    """Keep only this rectangle (or X,Y,W,H), before resizing."""
    edge: Literal["clamp", "border"] | None
    """What the filter sees past the edges: the edge pixels, or transparency."""
    filter: Literal["auto", "nearest", "linear", "area", "lanczos"] | None
    """The resampling filter; auto is linear up, area down, and lanczos far down."""
    fit: Literal["inside", "cover", "contain", "fill"] | None
    """How the picture goes into the box when both sides are given."""
    flip: Literal["none", "horizontal", "vertical"] | None
    """Mirror, after any turn."""
    gravity: Literal["center", "north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest", "smart"] | None
    """The part that cover keeps, or the side to which contain moves the picture."""
    no_enlarge: bool | None
    """Never scale up: a picture that is too small gives a smaller output, or more padding."""
    rotate: Literal["0", "90", "180", "270", 0, 90, 180, 270] | None
    """Turn clockwise by so many degrees, before anything else."""
    subjects: Literal["builtin", "dinov2"] | None
    """How smart gravity finds subjects."""
    temporal: Literal["shared", "follow"] | None
    """For animations with smart gravity: one crop for all frames, or one that follows the subject."""
    color: Literal["keep", "srgb"] | None
    """Keep a colour profile where the output can carry it, or always convert to sRGB."""
    duration: float | str | None
    """Keep at most SECONDS of the input."""
    frame: int | None
    """Keep only this frame or page, counted from 0."""
    input_matrix: Literal["bt601", "bt709", "bt2020"] | None
    """The matrix of an input video's colours; by default its own, or bt709 if it names none and is HD."""
    start: float | str | None
    """Skip the first SECONDS of an animation or a video. Frames are then counted from there."""
    step: int | None
    """Keep every Nth frame, and the total duration."""
    strict: bool | None
    """Fail on a damaged input, and do not save what can be saved."""
    timeout: float | None
    """Give up on a source after so many seconds of work on it."""
    delay: float | Sequence[float] | None
    """Milliseconds for each joined still or each frame of an array, or a list of every frame's."""
