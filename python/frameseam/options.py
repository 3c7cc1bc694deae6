"""The options, as types for keyword arguments. Each is a plain dictionary.

build-support/python-options makes this file from the library's schema.
"""

import os
from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from numpy.typing import NDArray

from ._sources import Picture, Source


class EngineOptions(TypedDict, total=False):
    """Jobs for which these are equal share an engine."""

    backend: Literal["auto", "cuda", "cpu"] | None
    """Where the work runs. With auto, each job goes where it should finish sooner."""
    lzw: Literal["auto", "device", "host"] | None
    """Where the CUDA backend unpacks a GIF's compressed data."""
    threads: int | None
    """The number of threads for work on the CPU. Default: one for each core."""
    model_dir: str | os.PathLike[str] | None
    """A folder that holds DINOv2's model.safetensors. Default: Hugging Face's cache."""
    max_input_bytes: int | str | None
    """The largest input. Default: 1 GiB, or 256 TiB for a video."""
    max_frame_pixels: int | None
    """The most pixels in one frame of an input. Default: 268 million."""
    max_frames: int | None
    """The most frames in an input. Default: 100,000, or 10 million for a video."""
    max_total_pixels: int | None
    """The most pixels in all frames of an input or an output. Default: 32 billion, or 20 trillion for a video."""
    max_output_pixels: int | None
    """The most pixels in one frame of an output, or in a sheet. Default: 268 million."""
    max_carve_work: int | None
    """The most pixels that a carve may search, summed over all its seams. Default: 1 trillion."""
    max_memory: int | str | None
    """The host memory that all jobs share, such as 512M or 4G. Default: 3/4 of what the process may use."""
    max_output_bytes: int | str | None
    """The largest result that is held in memory. Default: 2 GiB."""
    max_device_memory: int | str | None
    """The memory that jobs and their results may use on each GPU. Default: half of the card's."""
    no_video: bool | None
    """Refuse sources that are MP4, MOV or WebM, so that no source makes ffmpeg start."""


class EncodingOptions(TypedDict, total=False):
    """How a file is written."""

    quality: int | None
    """The quality of a JPEG, a WebP, an AVIF or a video file. By default it is 85, or 70 for AVIF, 80 for video and 60 for a video of a GIF, but a WebP of a lossless input is lossless."""
    lossless: bool | None
    """Write without loss, even from a lossy input. A WebP is then lossless, a PNG keeps every colour, and a photo becomes a PNG if no format is named."""
    subsampling: Literal["420", "444", 420, 444] | None
    """JPEG, AVIF and Y4M: the chroma subsampling. By default it is 444, or 420 for a JPEG or an AVIF below quality 90."""
    progressive: bool | None
    """JPEG: write a progressive file, which a browser shows coarsely before all of it has arrived."""
    lossy: int | None
    """GIF: allow errors in colour, for a smaller file. 30 is slight and 200 is coarse."""
    colors: int | None
    """GIF, PNG and APNG: use at most N colours, in one palette for all frames."""
    max_bytes: int | str | None
    """Lower the quality until the file fits this size, such as 256K or 10MB. A PNG or an animation may lose colours, and an animation frames."""
    shrink_to_fit: bool | None
    """If nothing else makes the file fit `max_bytes`, make the picture smaller."""
    no_dither: bool | None
    """GIF, PNG and APNG: do not dither gradients."""
    background: str | Sequence[int] | None
    """The CSS colour behind transparent pixels, in a format that has no transparency. By default it is white."""
    color_matrix: Literal["bt601", "bt709", "bt2020"] | None
    """Y4M: the colour matrix. By default it is bt601, but a Y4M input that names none keeps the one it was read with."""
    fps: float | str | None
    """Drop or repeat frames to give this many a second. The total duration stays the same."""
    keep_metadata: bool | None
    """Copy the input's metadata, including any location: EXIF, XMP, IPTC and DPI, or a video file's tags and chapters."""
    audio: Literal["keep", "none"] | None
    """Whether a video file keeps its input's sound. The sound follows any cut or change of speed."""


class SheetOptions(EncodingOptions, total=False):
    """Of `Job.sheet`."""

    columns: int | None
    """The number of frames in each row of a sheet. By default the sheet is roughly square."""
    padding: int | None
    """The number of pixels between a sheet's frames."""


class JobOptions(EncodingOptions, EngineOptions, total=False):
    """Of both jobs."""

    start: float | str | None
    """Skip the first SECONDS of an animation or a video. Frames are then counted from there."""
    duration: float | str | None
    """Keep at most SECONDS of the input."""
    frames: str | range | slice | None
    """Keep the frames or pages from A up to but not including B, counted from 0."""
    frame: int | None
    """Keep only this frame or page, counted from 0."""
    step: int | None
    """Keep every Nth frame. The total duration stays the same."""
    strict: bool | None
    """Fail on a damaged input. By default, what can be read of it is used, with a warning."""
    color: Literal["keep", "srgb"] | None
    """Whether to keep a colour profile where the output can hold it, or always convert to sRGB."""
    no_orient: bool | None
    """Take pixels as they are stored, whatever the EXIF orientation or the density says. HEIC, AVIF and video are still turned."""
    input_matrix: Literal["bt601", "bt709", "bt2020"] | None
    """The colour matrix of an input video. By default it is the one that the video names, or else bt709 for HD and bt601 below."""
    speed: float | str | None
    """Multiply the playback speed by X."""
    reverse: bool | None
    """Play backwards."""
    sample: int | None
    """Keep exactly N frames, evenly spaced in time."""
    plays: int | None
    """Play the animation N times. 0 is forever."""
    blur: float | str | None
    """Blur, as the CSS filter blur() does. SIGMA is in the output's pixels, from 0.8 to 1000."""
    sharpen: float | str | None
    """Sharpen, as libvips does. SIGMA is from 0.5, which suits a thumbnail, to 10."""
    pixelate: int | None
    """Give each square of N by N pixels its mean colour."""
    brightness: float | str | None
    """Multiply the colours by X. 0 is black."""
    contrast: float | str | None
    """Multiply the contrast by X. 0 is plain grey."""
    saturation: float | str | None
    """Multiply the saturation by X. 0 leaves no colour."""
    hue: float | str | None
    """Turn the hues by this angle."""
    grayscale: bool | None
    """Make the picture grey."""
    invert: bool | None
    """Invert the colours."""
    overlay: Picture | None
    """Put this picture or animation on top of the frames."""
    overlay_at: str | tuple[int, int] | tuple[str, int, int] | None
    """Where the overlay lies: at a compass point, at +X+Y from the top left, or both, as in southeast+16+16."""
    overlay_width: int | str | None
    """The overlay's width, in pixels or as a percentage of the frames' width. By default it keeps its size."""
    overlay_opacity: float | str | None
    """The overlay's opacity."""
    text: str | None
    """Draw this text on the frames. It is wrapped, and made smaller until it fits."""
    text_at: str | tuple[int, int] | tuple[str, int, int] | None
    """Where the text lies: at a compass point, at +X+Y from the top left, or both, as in south+0+20."""
    text_box: str | tuple[int | str, int | str] | None
    """The box that the text must fit in, in pixels or percent. By default it is the room that its place leaves."""
    text_size: int | str | None
    """The largest size of the font, in pixels or as a percentage of the frames' height. By default it is 10%, or what fills a given box."""
    text_color: str | Sequence[int] | None
    """The text's CSS colour. By default it is white with a black outline."""
    text_outline: str | Sequence[int] | None
    """The CSS colour of a line round the letters."""
    font: Source | Sequence[Source] | None
    """A TrueType or OpenType font for the text. If there are several, each supplies what those before it lack."""
    device: object | None
    """Where tensors are left, and where the work runs unless backend is given: "cpu", "cuda" or "cuda:N"."""
    timeout: float | None
    """Give up on a source after this many seconds of work on it."""
    join: bool | None
    """Make one animation of a list of sources."""
    delay: float | Sequence[float] | None
    """Milliseconds for each joined still or each frame of an array, or a list with those of every frame."""


class CompositeOptions(JobOptions, total=False):
    """Of `composite`."""

    width: int | str | None
    """The output's width, in pixels or percent. If only one side is given, the other keeps the aspect ratio."""
    height: int | str | None
    """The output's height, in pixels or percent."""
    aspect: float | str | Sequence[float] | None
    """Crop to this aspect ratio. With a fit of contain or fill, pad or stretch to it instead."""
    fit: Literal["inside", "cover", "contain", "fill"] | None
    """How to fit the picture when both a width and a height are given."""
    no_enlarge: bool | None
    """Never scale up: a picture that is too small gives a smaller output, or more padding."""
    gravity: str | tuple[float, float] | tuple[str, str] | None
    """Which part a crop keeps, or where the picture lies in its padding. With smart, the crop keeps the subject. With a focal point such as 30%,60%, it is centred there."""
    subjects: Literal["builtin", "dinov2"] | None
    """How smart gravity finds subjects."""
    importance: Picture | None
    """A grey picture of any size that tells smart gravity what matters. White matters most."""
    temporal: Literal["shared", "follow"] | None
    """For smart gravity on an animation: whether all frames share one crop, or the crop follows the subject."""
    filter: Literal["auto", "nearest", "linear", "area", "lanczos", "bilinear", "bicubic"] | None
    """The resampling filter. With auto it is linear to enlarge, area to shrink, and lanczos to shrink far. With bilinear and bicubic the pixels are Pillow's."""
    filter_like: Literal["pillow12", "pillow13", "torch"] | None
    """Whose rounding the filters bilinear and bicubic follow: Pillow's up to version 12, Pillow 13's, or torchvision's for tensors."""
    linear_light: bool | None
    """Resize in linear light, so that stars and fine patterns keep their brightness."""
    edge: Literal["clamp", "border"] | None
    """What the filter sees past the picture's edges: clamp repeats the edge pixels, and border is transparent."""
    rotate: Literal["0", "90", "180", "270", 0, 90, 180, 270] | None
    """Turn clockwise by this many degrees. Every other option refers to the turned picture."""
    flip: Literal["none", "horizontal", "vertical"] | None
    """Mirror the picture, after any rotation."""
    crop: str | Sequence[float | str] | None
    """Keep only this rectangle, before resizing. Each number is pixels or percent. It may also be written X,Y,W,H."""
    trim: int | None
    """Take away a plain border, whose colour may vary by this many levels of 255. 10 suits a JPEG."""
    radius: int | str | None
    """Round the picture's corners, by pixels or a percentage of its shorter side. 50% makes a square a circle."""
    pad: int | str | Sequence[int] | None
    """Add this many pixels above, right of, below and left of the result. As in CSS, one number or two will do."""


class SeamcarveOptions(JobOptions, total=False):
    """Of `seamcarve`."""

    width: int | str | None
    """The output's width, in pixels or percent. A side that is not given stays as it is."""
    height: int | str | None
    """The output's height, in pixels or percent."""
    aspect: float | str | Sequence[float] | None
    """Reach this aspect ratio, by shrinking the side that is too long or by setting the side that is not given."""
    method: Literal["exact", "ncsc", "smart"] | None
    """How to resize: exact takes the cheapest seams, ncsc takes quicker ones, and smart crops, stretches or pads, which suits pictures to publish."""
    no_crop: bool | None
    """Keep the whole picture: the smart method then only stretches and pads. Seams never crop."""
    energy: Literal["forward", "backward"] | None
    """What a seam costs: forward counts the edges that removing it makes, and backward the edges that it crosses."""
    rigidity: float | str | None
    """The extra cost of each sideways step of a seam, on liblqr's scale. 100 keeps seams nearly straight."""
    seams_per_pass: int | None
    """Take up to N seams from each search. The default is 1, and 16 is quicker and nearly as good."""
    subjects: Literal["builtin", "dinov2"] | None
    """How the smart method and automatic protection find subjects."""
    importance: Picture | None
    """A grey picture of any size that says what matters, so that no subjects are looked for. White matters most."""
    protect: Picture | Sequence[float] | Sequence[Picture | Sequence[float]] | None
    """Keep an area in shape: the white part of a picture, a rectangle WxH+X+Y, or with auto, faces and subjects. It may be repeated."""
    remove: Picture | Sequence[float] | Sequence[Picture | Sequence[float]] | None
    """Carve an area away: the white part of a picture, or a rectangle WxH+X+Y. It may be repeated."""
    restore_size: bool | None
    """After removing an area, bring each side that is not given back to its original length."""
    amount: float | str | None
    """How much of the change in size is made by seams. Plain scaling makes the rest."""
    scale_first: bool | None
    """Scale the picture first, so that seams only change its aspect ratio."""
    temporal: Literal["shared", "per-frame", "follow"] | None
    """For an animation: shared uses the same seams for all frames, per-frame carves each alone and wobbles, and follow moves a smart crop with the subject."""
    ramp: bool | None
    """Carve more with each frame, and scale each back to the input's size. A still becomes an animation."""
    use_map: Source | None
    """Take the seams from a saved seam map, and do not search for any."""
    view: Literal["energy", "seams", "carving"] | None
    """Instead of the result, give a picture of each pixel's cost, of the seams, or of the carving."""
    radius: int | str | None
    """Round the picture's corners, by pixels or a percentage of its shorter side. 50% makes a square a circle."""
    pad: int | str | Sequence[int] | None
    """Add this many pixels above, right of, below and left of the result. As in CSS, one number or two will do."""


class ClipOptions(EngineOptions, total=False):
    """Of `load_clips`."""

    dtype: object | None
    """The type of the elements. Floats are from 0 to 1, unless they are normalised."""
    axes: Literal["thwc", "tchw", "cthw"] | None
    """The order of each clip's axes."""
    mean: float | Sequence[float] | None
    """What to subtract from each channel's floats."""
    std: float | Sequence[float] | None
    """What to divide each channel's floats by, after the mean is subtracted."""
    fit: Literal["inside", "cover", "contain", "fill"] | None
    """How to fit the picture when both a width and a height are given."""
    no_enlarge: bool | None
    """Never scale up: a picture that is too small gives a smaller output, or more padding."""
    gravity: str | tuple[float, float] | tuple[str, str] | None
    """Which part a crop keeps, or where the picture lies in its padding. With smart, the crop keeps the subject. With a focal point such as 30%,60%, it is centred there."""
    subjects: Literal["builtin", "dinov2"] | None
    """How smart gravity finds subjects."""
    temporal: Literal["shared", "follow"] | None
    """For smart gravity on an animation: whether all frames share one crop, or the crop follows the subject."""
    filter: Literal["auto", "nearest", "linear", "area", "lanczos", "bilinear", "bicubic"] | None
    """The resampling filter. With auto it is linear to enlarge, area to shrink, and lanczos to shrink far. With bilinear and bicubic the pixels are Pillow's."""
    filter_like: Literal["pillow12", "pillow13", "torch"] | None
    """Whose rounding the filters bilinear and bicubic follow: Pillow's up to version 12, Pillow 13's, or torchvision's for tensors."""
    linear_light: bool | None
    """Resize in linear light, so that stars and fine patterns keep their brightness."""
    edge: Literal["clamp", "border"] | None
    """What the filter sees past the picture's edges: clamp repeats the edge pixels, and border is transparent."""
    rotate: Literal["0", "90", "180", "270", 0, 90, 180, 270] | None
    """Turn clockwise by this many degrees. Every other option refers to the turned picture."""
    flip: Literal["none", "horizontal", "vertical"] | None
    """Mirror the picture, after any rotation."""
    crop: str | Sequence[float | str] | None
    """Keep only this rectangle, before resizing. Each number is pixels or percent. It may also be written X,Y,W,H."""
    trim: int | None
    """Take away a plain border, whose colour may vary by this many levels of 255. 10 suits a JPEG."""
    radius: int | str | None
    """Round the picture's corners, by pixels or a percentage of its shorter side. 50% makes a square a circle."""
    background: str | Sequence[int] | None
    """Put this CSS colour behind the frames, their round corners and any padding. With blur, the padding is a blurred copy of the picture."""
    blur: float | str | None
    """Blur, as the CSS filter blur() does. SIGMA is in the output's pixels, from 0.8 to 1000."""
    sharpen: float | str | None
    """Sharpen, as libvips does. SIGMA is from 0.5, which suits a thumbnail, to 10."""
    pixelate: int | None
    """Give each square of N by N pixels its mean colour."""
    brightness: float | str | None
    """Multiply the colours by X. 0 is black."""
    contrast: float | str | None
    """Multiply the contrast by X. 0 is plain grey."""
    saturation: float | str | None
    """Multiply the saturation by X. 0 leaves no colour."""
    hue: float | str | None
    """Turn the hues by this angle."""
    grayscale: bool | None
    """Make the picture grey."""
    invert: bool | None
    """Invert the colours."""
    start: float | str | None
    """Skip the first SECONDS of an animation or a video. Frames are then counted from there."""
    duration: float | str | None
    """Keep at most SECONDS of the input."""
    frame: int | None
    """Keep only this frame or page, counted from 0."""
    step: int | None
    """Keep every Nth frame. The total duration stays the same."""
    strict: bool | None
    """Fail on a damaged input. By default, what can be read of it is used, with a warning."""
    color: Literal["keep", "srgb"] | None
    """Whether to keep a colour profile where the output can hold it, or always convert to sRGB."""
    no_orient: bool | None
    """Take pixels as they are stored, whatever the EXIF orientation or the density says. HEIC, AVIF and video are still turned."""
    input_matrix: Literal["bt601", "bt709", "bt2020"] | None
    """The colour matrix of an input video. By default it is the one that the video names, or else bt709 for HD and bt601 below."""
    timeout: float | None
    """Give up on a source after this many seconds of work on it."""
    delay: float | Sequence[float] | None
    """Milliseconds for each joined still or each frame of an array, or a list with those of every frame."""
    indices: Sequence[int] | Sequence[Sequence[int]] | NDArray[Any] | None
    """The numbers of each clip's frames: one list for all sources, or one for each."""
    times: Sequence[float] | Sequence[Sequence[float]] | NDArray[Any] | None
    """The same, in seconds."""


class ImageOptions(EngineOptions, total=False):
    """Of `load_images`."""

    short_side: int | None
    """Resize the shorter side to this many pixels, and then crop the centre."""
    stretch_to: int | Sequence[int] | None
    """Stretch to this height and width, and then crop the centre."""
    fit: Literal["cover", "fill", "contain"] | None
    """How a picture reaches the size: cover crops its centre, fill stretches it, and contain pads it. Default: cover, or fill for boxes and random crops."""
    crop_rounding: Literal["even", "down"] | None
    """Which way a centre crop is rounded: to even as in torchvision, or down as in Hugging Face's processors."""
    random_crop: bool | None
    """Crop at random, as torchvision's RandomResizedCrop does."""
    crop_scale: float | Sequence[float] | None
    """The least and the greatest share of a picture's area that a random crop takes. Default: 0.08 and 1."""
    crop_ratio: float | Sequence[float] | None
    """The least and the greatest width of a random crop, divided by its height. Default: 3/4 and 4/3."""
    flip: float | str | None
    """The chance that an image is mirrored, left for right."""
    seed: int | None
    """Makes crops and flips repeatable. Each then follows from the seed, and from its file's bytes or its key."""
    patch: int | None
    """Give each picture a size of its own, whose sides are multiples of this. It lies at the top left of its image."""
    min_pixels: int | None
    """With a patch, enlarge a picture that has fewer pixels than this."""
    max_pixels: int | None
    """With a patch, shrink a picture that has more pixels than this."""
    filter: Literal["auto", "nearest", "linear", "area", "lanczos", "bilinear", "bicubic"] | None
    """The resampling filter. With bilinear and bicubic the pixels are Pillow's, and JPEGs are loaded fastest. Default: bilinear."""
    filter_like: Literal["pillow12", "pillow13", "torch"] | None
    """Whose rounding bilinear and bicubic follow: Pillow's up to version 12, Pillow 13's, or torchvision's for tensors."""
    background: str | Sequence[int] | None
    """The colour of padding, and behind transparent pixels. Default: black."""
    drop_alpha: bool | None
    """Show transparent pixels in the colours that they are stored with, as Pillow's conversion to RGB does."""
    dtype: object | None
    """The type of the elements. Floats are from 0 to 1, unless they are normalised."""
    axes: Literal["hwc", "chw"] | None
    """The order of each image's axes."""
    mean: float | Sequence[float] | None
    """What to subtract from each channel's floats."""
    std: float | Sequence[float] | None
    """What to divide each channel's floats by, after the mean is subtracted."""
    start: float | str | None
    """Skip the first SECONDS of an animation or a video. Frames are then counted from there."""
    frame: int | None
    """Keep only this frame or page, counted from 0."""
    strict: bool | None
    """Fail on a damaged input. By default, what can be read of it is used, with a warning."""
    color: Literal["keep", "srgb"] | None
    """Whether to keep a colour profile where the output can hold it, or always convert to sRGB."""
    no_orient: bool | None
    """Take pixels as they are stored, whatever the EXIF orientation or the density says. HEIC, AVIF and video are still turned."""
    input_matrix: Literal["bt601", "bt709", "bt2020"] | None
    """The colour matrix of an input video. By default it is the one that the video names, or else bt709 for HD and bt601 below."""
    timeout: float | None
    """Give up on a source after this many seconds of work on it."""
