"""From the values that Python programs use to those that the library's options take."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _frameseam import native

from .errors import BadOptionsError


def plain(value: Any) -> Any:
    """Python's own numbers and lists, for those of numpy or PyTorch."""
    return value.tolist() if hasattr(value, "tolist") else value


def array(value: Any) -> NDArray[Any]:
    """For a list, or for any library's array on any device."""
    return value if isinstance(value, np.ndarray) else np.asarray(plain(value))


def each(value: Any, count: int) -> list[Any]:
    """A list of Python's own numbers, from any kind of sequence or from one number for all."""
    value = plain(value)
    return [plain(item) for item in (value if isinstance(value, Iterable) else [value] * count)]


def tensor_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a tensor's form, as the library takes them. `None` leaves one out."""
    lengths = {"size": 2, "stretch_to": 2, "crop_scale": 2, "crop_ratio": 2, "mean": 3, "std": 3}
    given = {name: value for name, value in options.items() if value is not None}
    given |= {name: each(given[name], lengths[name]) for name in lengths.keys() & given.keys()}
    if "dtype" in given:
        given["dtype"] = dtype_name(given["dtype"])
    return as_text(given)


def dtype_name(dtype: Any) -> str:
    """Of a name, or of a type of numpy's or PyTorch's."""
    return str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")


def is_box(value: Any) -> bool:
    """Whether it is a tuple or a list of numbers. Where a mask may stand, an array is a picture."""
    return isinstance(value, (tuple, list)) and len(value) > 0 and all(isinstance(item, Real) for item in value)


def box(option: str, numbers: Any) -> str:
    """The text of a rectangle."""
    if len(numbers) == 4 and any(isinstance(number, str) for number in numbers):
        return _with_commas(option, numbers)
    if len(numbers) != 4 or not is_box(numbers):
        raise BadOptionsError(f"`{option}`: expected (left, top, width, height), not {numbers!r}")
    return ",".join(map(str, boxes(option, [numbers])[0]))


def boxes(option: str, given: Any) -> NDArray[np.uint32]:
    """Left, top, width and height, with each edge rounded to a pixel and kept from being negative."""
    try:
        numbers = array(given).astype(np.float64).reshape(len(given), 4)
    except (TypeError, ValueError) as error:
        raise BadOptionsError(f"`{option}`: expected (left, top, width, height) for each source") from error
    # A box that is not finite becomes an empty one, which fails its own source.
    numbers[~np.isfinite(numbers).all(axis=1)] = 0
    edges = np.stack([numbers[:, :2], numbers[:, :2] + numbers[:, 2:]])
    start, end = edges.round().clip(0, np.iinfo(np.uint32).max)
    return np.ascontiguousarray(np.hstack([start, (end - start).clip(0)]), np.uint32)


def _color(option: str, levels: Any) -> str:
    if len(levels) not in (3, 4) or not all(isinstance(level, Integral) and 0 <= int(level) < 256 for level in levels):
        raise BadOptionsError(f"`{option}`: expected red, green, blue and perhaps alpha, from 0 to 255, not {levels!r}")
    return "#" + bytes(levels).hex()


def _place(option: str, parts: Any) -> str:
    *gravity, x, y = parts if len(parts) in (2, 3) else (None, None)
    if not (isinstance(x, Integral) and isinstance(y, Integral)):
        raise BadOptionsError(f"`{option}`: expected (x, y) or (gravity, x, y) in whole pixels, not {parts!r}")
    return f"{''.join(map(str, gravity))}{int(x):+}{int(y):+}"


def _ratio(option: str, sides: Any) -> str:
    return ":".join(map(str, sides))


def _with_commas(option: str, numbers: Any) -> str:
    return ",".join(map(str, numbers))


def _size(option: str, sides: Any) -> str:
    return "x".join(map(str, sides))


#: By how an option's text is written.
_WRITERS: dict[str, Callable[[str, Any], str]] = {
    "WxH+X+Y": box,
    "COLOR": _color,
    "COLOR|blur": _color,
    "GRAVITY|+X+Y": _place,
    "GRAVITY|X%,Y%": _with_commas,
    "T,R,B,L": _with_commas,
    "W:H": _ratio,
    "WxH": _size,
}
#: By the option's name.
_OF_SEQUENCES = {
    name: _WRITERS[schema["x-form"]]
    for call in ("composite", "seamcarve")
    for name, _, schema in native.options(call)
    if schema.get("x-form") in _WRITERS and "x-file" not in schema
}


def as_text(options: Mapping[str, Any]) -> dict[str, Any]:
    """The same options, with text in place of sequences and ranges."""
    written = dict(options)
    for name in _OF_SEQUENCES.keys() & options.keys():
        if isinstance(value := plain(options[name]), (tuple, list)):
            written[name] = _OF_SEQUENCES[name](name, [plain(item) for item in value])
    if isinstance(frames := options.get("frames"), (range, slice)):
        if frames.step not in (None, 1):
            if options.get("step") is not None:
                raise BadOptionsError("give `step` or a step in `frames`, not both")
            written["step"] = frames.step
        written["frames"] = f"{frames.start or 0}..{'' if frames.stop is None else frames.stop}"
    return written
