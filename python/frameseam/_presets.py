"""The options of `load_images` that give a pretrained model its own library's inputs."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

from ._sources import io_error
from .errors import BadOptionsError

Config = Mapping[str, Any]

#: Both libraries read files by Pillow's conversion to RGB, which ignores profiles and alpha.
COMMON = {"dtype": "float32", "axes": "chw", "color": "keep", "drop_alpha": True}
#: By their numbers in Pillow.
FILTERS = {2: "bilinear", 3: "bicubic"}
USUAL_CROP_SHARE = 0.875
TIMM_DEFAULTS = {
    "interpolation": "bicubic",
    "crop_pct": USUAL_CROP_SHARE,
    "crop_mode": "center",
    "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225),
}

PROCESSOR_DEFAULTS = {
    "do_resize": True,
    "resample": 3,
    "size": 224,
    "crop_size": 224,
    "do_rescale": True,
    "rescale_factor": 1 / 255,
    "do_normalize": True,
    "image_mean": 0.5,
    "image_std": 0.5,
}
CLIP_LEVELS = {"image_mean": (0.48145466, 0.4578275, 0.40821073), "image_std": (0.26862954, 0.26130258, 0.27577711)}
#: Hugging Face's processors that only resize, crop and normalise, and how their defaults differ from those above.
PROCESSORS: dict[str, Config] = {
    "Beit": {},
    "Bit": {"do_center_crop": True, **CLIP_LEVELS},
    "Blip": {"size": 384, **CLIP_LEVELS},
    "CLIP": {"do_center_crop": True, **CLIP_LEVELS},
    "ConvNext": {"size": 384, "crop_pct": USUAL_CROP_SHARE},
    "DeiT": {"size": 256, "do_center_crop": True},
    "Siglip": {"size": {"height": 224, "width": 224}},
    "ViT": {"resample": 2},
}
#: Those for which one number as the size is the shorter side.
BY_SHORT_SIDE = {"Bit", "CLIP", "ConvNext", "Siglip"}
STEPS = {"do_resize", "do_center_crop", "do_rescale", "do_normalize", "do_convert_rgb"}
#: From this size on, ConvNext's processor stretches a picture and crops nothing.
CONVNEXT_STRETCHES = 384


def preset(config: object) -> dict[str, Any]:
    """Options for `load_images` that give the inputs of a model of timm's or of Hugging Face's.

        images = frameseam.load_images(files, device="cuda", **frameseam.preset(model))

    `config` is a timm model or a Hugging Face image processor. It may also be such a config as a dictionary, as the
    path of `config.json` or `preprocessor_config.json`, or as the folder that has it. A step that cannot be matched
    exactly raises `BadOptionsError`, which names it.
    """
    if isinstance(config, (str, os.PathLike)):
        config = _read(Path(config))
    config = getattr(config, "pretrained_cfg", getattr(config, "image_processor", config))
    try:
        if isinstance(config, Mapping):
            config = config.get("pretrained_cfg", config)
            return _of_timm(config) if "input_size" in config else _of_processor(config, by_pillow=False)
        if hasattr(config, "to_dict"):
            # Before version 5 of transformers there was no `backend`, and only fast processors used torchvision.
            backend = getattr(config, "backend", "torchvision" if type(config).__name__.endswith("Fast") else "pil")
            return _of_processor(config.to_dict(), by_pillow=backend == "pil")
    except BadOptionsError:
        raise
    except (AttributeError, TypeError, ValueError, ZeroDivisionError) as error:
        raise BadOptionsError(f"the config has a value of the wrong kind: {error}") from error
    raise BadOptionsError(f"expected a timm model, an image processor or a config, not {type(config).__name__}")


def _read(path: Path) -> Any:
    if path.is_dir():
        path /= "preprocessor_config.json" if (path / "preprocessor_config.json").exists() else "config.json"
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise io_error(f"{path}: cannot read the config, which must have been downloaded", error) from error
    except ValueError as error:
        raise BadOptionsError(f"{path} is not JSON: {error}") from error


def _refuse(name: str, config: Config, reason: str) -> NoReturn:
    raise BadOptionsError(f"`{name}` is {config.get(name)!r}, which cannot be matched exactly: {reason}")


def _with_defaults(config: Config, defaults: Config) -> Config:
    return {**defaults, **{name: value for name, value in config.items() if value is not None}}


def _of_timm(config: Config) -> dict[str, Any]:
    config = _with_defaults(config, TIMM_DEFAULTS)
    channels, height, width = config["input_size"]
    if channels != 3:
        _refuse("input_size", config, "images have 3 channels")
    if config["interpolation"] not in FILTERS.values():
        _refuse("interpolation", config, "only bilinear and bicubic can")
    if config.get("crop_border_pixels"):
        _refuse("crop_border_pixels", config, "give `boxes` instead")
    scaled = math.floor(height / config["crop_pct"]), math.floor(width / config["crop_pct"])
    if config["crop_mode"] not in ("center", "squash"):
        _refuse("crop_mode", config, "only center and squash can")
    if config["crop_mode"] == "center" and scaled[0] != scaled[1]:
        _refuse("input_size", config, "a centre crop must be square")
    resize = {"short_side": scaled[0]} if config["crop_mode"] == "center" else {"stretch_to": scaled}
    levels = {"mean": tuple(config["mean"]), "std": tuple(config["std"])}
    return {"size": (height, width), **resize, "filter": config["interpolation"], **levels, **COMMON, "no_orient": True}


def _of_processor(config: Config, by_pillow: bool) -> dict[str, Any]:
    kind = _kind_of(config)
    config = _with_defaults(config, {**PROCESSOR_DEFAULTS, **PROCESSORS[kind]})
    for name in config.keys() - STEPS:
        if name.startswith("do_") and config[name]:
            _refuse(name, config, "there is no such step here")
    if not config["do_resize"]:
        _refuse("do_resize", config, "all images have one size")
    if config["resample"] not in FILTERS:
        _refuse("resample", config, "only 2 and 3, which are bilinear and bicubic, can")
    rounding = {"crop_rounding": "down", **({} if by_pillow else {"filter_like": "torch"})}
    return {**_geometry(config, kind), "filter": FILTERS[config["resample"]], **rounding, **_levels(config), **COMMON}


def _kind_of(config: Config) -> str:
    """Its key in `PROCESSORS`."""
    for name in ("image_processor_type", "feature_extractor_type"):
        if config.get(name):
            kind = str(config[name]).partition("ImageProcessor")[0].removesuffix("FeatureExtractor")
            return kind if kind in PROCESSORS else _refuse(name, config, f"only those of {', '.join(PROCESSORS)} can")
    # The first configs of ViT named no type.
    if "size" in config and config.keys() <= PROCESSOR_DEFAULTS.keys() - {"crop_size"}:
        return "ViT"
    raise BadOptionsError(
        "the config has no `input_size` as timm's do, and no `image_processor_type` as Hugging Face's do"
    )


def _sides(name: str, config: Config) -> Config:
    """A size, in the form that processors give it."""
    size = config[name]
    if isinstance(size, Mapping):
        return {key: side for key, side in size.items() if side is not None}
    return dict(zip(("height", "width"), (size, size) if isinstance(size, int) else size, strict=True))


def _height_and_width(name: str, config: Config) -> tuple[int, int]:
    sides = _sides(name, config)
    if sides.keys() != {"height", "width"}:
        _refuse(name, config, "it must give a height and a width, or for the resize the shortest edge alone")
    return sides["height"], sides["width"]


def _geometry(config: Config, kind: str) -> dict[str, Any]:
    is_one_side = _sides("size", config).keys() == {"shortest_edge"}
    if is_one_side or isinstance(config["size"], int) and kind in BY_SHORT_SIDE:
        side = _sides("size", config)["shortest_edge"] if is_one_side else config["size"]
        if kind == "ConvNext" and not config.get("do_center_crop"):
            if side >= CONVNEXT_STRETCHES:
                return {"size": (side, side), "fit": "fill"}
            return {"size": (side, side), "short_side": int(side / config["crop_pct"])}
        if kind == "ConvNext" or not config.get("do_center_crop"):
            _refuse("do_center_crop", config, "the shortest edge needs exactly one crop to give all images one size")
        return {"size": _height_and_width("crop_size", config), "short_side": side}
    scaled = _height_and_width("size", config)
    if config.get("do_center_crop"):
        return {"size": _height_and_width("crop_size", config), "stretch_to": scaled}
    return {"size": scaled, "fit": "fill"}


def _levels(config: Config) -> dict[str, Any]:
    """A mean and a deviation for levels from 0 to 1."""
    white = 255 * config["rescale_factor"] if config["do_rescale"] else 255

    def scaled(name: str, unused: float) -> tuple[float, ...]:
        given = config[name] if config["do_normalize"] else unused
        return tuple(value / white for value in ([given] * 3 if isinstance(given, (int, float)) else given))

    return {"mean": scaled("image_mean", 0), "std": scaled("image_std", 1)}
