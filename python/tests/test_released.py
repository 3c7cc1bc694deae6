"""The names that the last release's manual shows. tests/released has those of Rust, the program and the service."""

import inspect

import pytest

import frameseam
from common import ORBIT

FUNCTIONS = "Chain composite errors info load_clips load_clips_async memory options seamcarve trim"
ERRORS = """BadInputError BadOptionsError DeviceError DeviceLostError FrameseamError FrameseamWarning InternalError IoError
    LimitError NoDeviceError NotFoundError OutOfMemoryError SkippedWarning TimedOutError"""
METHODS = "composite seamcarve encode encode_async frames frames_async save save_async seam_map sheet uv"


def missing(owner, names):
    return [name for name in names.split() if not hasattr(owner, name)]


def test_every_name_is_there():
    assert missing(frameseam, f"{FUNCTIONS} {ERRORS}") == []
    assert missing(frameseam.composite(ORBIT), METHODS) == []
    assert list(inspect.signature(frameseam.load_clips).parameters)[:4] == ["sources", "frames", "size", "device"]


def test_every_ray_stage_is_there():
    pytest.importorskip("ray.data")
    import frameseam.ray

    assert missing(frameseam.ray, "composite encode load_clips seamcarve") == []
