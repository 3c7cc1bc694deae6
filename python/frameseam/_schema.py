"""Sorts keyword arguments into the library's groups of options."""

import difflib
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from _frameseam import native

from .errors import BadOptionsError, IgnoredWarning

Options = dict[str, Any]

#: Each group's options, with their JSON schemas.
GROUPS: dict[str, Options] = {name: schema["properties"] for name, schema in native.schemas().items()}
# It is the first argument of whatever writes a file.
FORMATS: list[str] = GROUPS["encoding"].pop("format")["enum"]
# These are the front end's own.
GROUPS["running"] = {
    "device": {
        "description": 'Where tensors are left and, but for `backend`, the work runs: "cpu", "cuda" or "cuda:N"'
    },
    "timeout": {"type": "number", "description": "Give up on a source after so many seconds of work on it"},
    "join": {"type": "boolean", "description": "Make one animation of a list of sources"},
    "delay": {
        "description": "Milliseconds for each joined still or each frame of an array, or a list of every frame's"
    },
}


def _without(group: str, *names: str) -> Options:
    return {name: schema for name, schema in GROUPS[group].items() if name not in names}


# What `load_clips` takes of each group. Its own arguments stand for the rest.
GROUPS["tensor"] = _without("clips", "frames", "size", "resize")
GROUPS["resize"] = _without("composite", "width", "height", "aspect", "importance")
GROUPS["clip_decoding"] = _without("decoding", "frames")
GROUPS["clip_running"] = _without("running", "device", "join")


class Sorter:
    """Knows which of some groups each option belongs to."""

    def __init__(self, *groups: str) -> None:
        self.groups = groups
        names = {name for group in groups for name in GROUPS[group]}
        self._homes = {name: [group for group in groups if name in GROUPS[group]] for name in names}

    def sort(self, options: Mapping[str, object]) -> dict[str, Options]:
        """The options of each group. `None` stands for one that is not given."""
        by_group: dict[str, Options] = {group: {} for group in self.groups}
        for name, value in options.items():
            if name not in self._homes:
                advice = "".join(
                    f"; did you mean `{near}`?" for near in difflib.get_close_matches(name, self._homes, 1)
                )
                raise BadOptionsError(f"there is no option `{name}` here{advice}")
            if value is not None:
                for group in self._homes[name]:
                    by_group[group][name] = _plain(name, value)
        return by_group

    def help(self) -> str:
        """A list of the options, for a docstring."""
        schemas = {name: schema for group in reversed(self.groups) for name, schema in GROUPS[group].items()}
        in_order = dict.fromkeys(name for group in self.groups for name in GROUPS[group])
        return "\n    Options:\n" + "".join(f"        {name}: {schemas[name]['description']}\n" for name in in_order)


def _plain(name: str, value: object) -> object:
    """A number of numpy's or a path, as JSON has it."""
    if isinstance(value, (int, str)):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        raise BadOptionsError(f"{name}: expected a finite number, not {value}")
    return value


def idle(encoding: Options, format: str) -> list[Warning]:
    """A warning for each of these options that a result in `format` does not heed."""
    heeding = {name: GROUPS["encoding"][name]["x-formats"] for name, value in encoding.items() if value}
    return [
        IgnoredWarning(f"{name} has no effect on {format}; it is for {', '.join(formats)}")
        for name, formats in heeding.items()
        if format not in formats
    ]
