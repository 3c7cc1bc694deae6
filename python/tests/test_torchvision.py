"""Images against those of torchvision, timm and Hugging Face, on both backends."""

import json
import os

import numpy as np
import pytest
from PIL import Image, ImageOps

import frameseam
from references import opened, seeded_file

torch = pytest.importorskip("torch")
transforms = pytest.importorskip("torchvision.transforms")

AS_PILLOW = {"color": "keep", "no_orient": True, "drop_alpha": True}
FILTERS = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}
F = transforms.functional

pytestmark = pytest.mark.parametrize("backend", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])


@pytest.fixture(scope="module")
def files():
    return [seeded_file(seed) for seed in range(10 * int(os.environ.get("FRAMESEAM_TEST_PERCENT", 100)))]


def assert_equal(images, expected):
    assert not images.errors
    wrong = [number for number, image in enumerate(expected) if not np.array_equal(images[number], image)]
    assert not wrong


@pytest.mark.parametrize("filter", FILTERS)
def test_the_short_side_and_a_centre_crop(files, backend, filter):
    transform = transforms.Compose([transforms.Resize(73, FILTERS[filter]), transforms.CenterCrop((64, 60))])
    images = frameseam.load_images(files, (64, 60), short_side=73, filter=filter, backend=backend, **AS_PILLOW)
    assert_equal(images, (transform(opened(file)) for file in files))


@pytest.mark.parametrize("filter", FILTERS)
def test_random_crops_and_flips(files, backend, filter):
    options = {"filter": filter, "backend": backend, **AS_PILLOW}
    images = frameseam.load_images(files, 96, random_crop=True, flip=0.5, seed=7, **options)

    def expected(file, crop, flips):
        left, top, width, height = crop.tolist()
        image = F.resized_crop(opened(file), top, left, height, width, (96, 96), FILTERS[filter])
        return F.hflip(image) if flips else image

    assert_equal(images, map(expected, files, images.crops, images.flips))
    assert np.array_equal(images, frameseam.load_images(files, 96, boxes=images.crops, flips=images.flips, **options))


def test_a_stretch_a_letterbox_and_a_crop_that_pads(files, backend):
    some = [file for file in files[::4] if max(opened(file).size) < 40 * min(opened(file).size)]

    def load(**options):
        return frameseam.load_images(some, (51, 80), backend=backend, **AS_PILLOW, **options)

    assert_equal(load(fit="fill"), (transforms.Resize((51, 80))(opened(file)) for file in some))
    padded = (ImageOps.pad(opened(file), (80, 51), FILTERS["bilinear"], (114, 114, 0)) for file in some)
    assert_equal(load(fit="contain", background=(114, 114, 0)), padded)
    assert_equal(load(short_side=40), (F.center_crop(F.resize(opened(file), 40), (51, 80)) for file in some))


@pytest.mark.parametrize("filter", FILTERS)
def test_torchvisions_own_resize_of_tensors(files, backend, filter):
    from torchvision.transforms import v2

    some = files[::4]
    options = {"filter": filter, "filter_like": "torch", "axes": "chw", "backend": backend, **AS_PILLOW}
    transform = v2.Compose([v2.PILToTensor(), v2.Resize((37, 120), FILTERS[filter])])
    assert_equal(
        frameseam.load_images(some, (37, 120), fit="fill", **options), (transform(opened(file)) for file in some)
    )


def test_random_crops_are_spread_as_torchvisions_are(backend):
    picture = np.zeros((30, 40), np.uint8)
    count = 3000 if backend == "cpu" else 300
    crops = frameseam.load_images(
        [picture] * count, 1, random_crop=True, seed=1, keys=range(count), backend=backend
    ).crops
    torch.manual_seed(1)
    draw = transforms.RandomResizedCrop.get_params
    theirs = np.array([draw(torch.from_numpy(picture)[None], (0.08, 1), (3 / 4, 4 / 3)) for _ in range(3000)])[
        :, [1, 0, 3, 2]
    ]
    for measure in np.mean, np.std:
        assert np.allclose(measure(crops, axis=0), measure(theirs, axis=0), atol=25 / count**0.5)


def assert_preset_gives(config, expected, files, backend):
    some = files[:: max(len(files) // 60, 1)]
    images = frameseam.load_images(some, backend=backend, **frameseam.preset(config))
    assert np.abs(images - np.stack([expected(opened(file)) for file in some])).max() < 1e-6


def test_the_preset_of_a_timm_model(files, backend):
    timm = pytest.importorskip("timm")
    from huggingface_hub import hf_hub_download

    model = timm.create_model("resnet18.a1_in1k")
    config = timm.data.resolve_model_data_config(model)
    assert_preset_gives(model, timm.data.create_transform(**config), files, backend)
    assert frameseam.preset(hf_hub_download("timm/resnet18.a1_in1k", "config.json")) == frameseam.preset(model)
    squashed = config | {"crop_mode": "squash", "input_size": (3, 96, 160), "interpolation": "bilinear"}
    assert_preset_gives(squashed, timm.data.create_transform(**squashed), files, backend)


def inputs_of(processor):
    return lambda image: processor(image, return_tensors="np")["pixel_values"][0]


@pytest.mark.parametrize("name", ["google/vit-base-patch16-224", "microsoft/resnet-50", "facebook/dinov2-small"])
def test_the_preset_of_a_processor_on_the_hub(files, backend, name):
    transformers = pytest.importorskip("transformers")
    from huggingface_hub import hf_hub_download

    for kind in "pil", "torchvision":
        processor = transformers.AutoImageProcessor.from_pretrained(name, backend=kind)
        assert_preset_gives(processor, inputs_of(processor), files[:200], backend)
    path = hf_hub_download(name, "preprocessor_config.json")
    with open(path) as file:
        assert frameseam.preset(path) == frameseam.preset(json.load(file)) == frameseam.preset(processor)


@pytest.mark.parametrize("kind", ["Beit", "Bit", "Blip", "CLIP", "ConvNext", "DeiT", "Siglip", "ViT"])
def test_each_kind_of_processor_has_its_own_defaults(files, backend, kind):
    processor = getattr(pytest.importorskip("transformers"), f"{kind}ImageProcessor")()
    assert_preset_gives({"image_processor_type": f"{kind}ImageProcessor"}, inputs_of(processor), files[:6], backend)


def test_sizes_in_patches_are_qwens(files, backend):
    pytest.importorskip("transformers")
    from transformers.models.qwen2_vl.image_processing_qwen2_vl import smart_resize

    some = [file for file in files[:100] if max(opened(file).size) < 30 * min(opened(file).size)]
    limits = {"min_pixels": 56 * 56, "max_pixels": 40_000}
    images = frameseam.load_images(some, patch=28, filter="bicubic", backend=backend, **limits, **AS_PILLOW)
    sizes = [smart_resize(*opened(file).size[::-1], 28, **limits) for file in some]
    assert images.shape[1:3] == tuple(np.max(sizes, axis=0))
    assert images.regions.tolist() == [[0, 0, width, height] for height, width in sizes]
    for image, file, (height, width) in zip(images, some, sizes, strict=True):
        assert np.array_equal(image[:height, :width], opened(file).resize((width, height)))
        assert not image[height:].any() and not image[:, width:].any()
