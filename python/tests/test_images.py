"""`load_images`, its loader and its presets. test_torchvision.py holds their pixels to other libraries'."""

import asyncio
import io
import os
import pickle
import sys
import threading
import time

import numpy as np
import pytest
from PIL import Image

import frameseam
from common import COFFEE, ORBIT, ROCKET, file_of, noise, python, slow_job, swapped_profile
from references import seeded_file

FILES = [seeded_file(seed, 80) for seed in range(21)]
RANDOM = {"size": 8, "random_crop": True, "flip": 0.5, "seed": 7}


def test_every_kind_of_source_gives_the_same_image():
    file = COFFEE.read_bytes()
    array = np.frombuffer(file, np.uint8)
    strided = np.repeat(array, 2)[::2]
    pixels = frameseam.composite(file).frames()[0]
    sources = [
        file,
        COFFEE,
        str(COFFEE),
        array,
        strided,
        memoryview(file),
        io.BytesIO(file),
        Image.open(COFFEE),
        pixels,
    ]
    images = frameseam.load_images(iter(sources), (10, 12))
    assert (images.shape, images.dtype, images.errors) == ((len(sources), 10, 12, 3), np.uint8, {})
    assert (images == images[0]).all()
    assert frameseam.load_images([]).shape == (0, 224, 224, 3)


def test_no_python_runs_for_each_file():
    def calls(count):
        seen = []
        sources = [FILES[1], str(COFFEE), np.frombuffer(FILES[2], np.uint8)] * count
        sys.setprofile(lambda *event: seen.append(event[1]))
        try:
            frameseam.load_images(sources, 4, boxes=np.ones((3 * count, 4)), flips=np.ones(3 * count, bool))
        finally:
            sys.setprofile(None)
        return len(seen)

    calls(1)
    assert calls(20) == calls(1)


def test_a_result_says_where_each_picture_lies():
    images = frameseam.load_images([ROCKET], (100, 100), fit="contain", boxes=[(40.2, -7, 400, 207)], flips=[True])
    images = pickle.loads(pickle.dumps(images))
    assert images.sizes.tolist() == [[427, 640]]
    assert (images.crops.tolist(), images.regions.tolist()) == ([[40, 0, 400, 200]], [[0, 25, 100, 50]])
    assert (images.transforms[0] @ [[40, 440], [0, 200], [1, 1]]).T.tolist() == [[100, 25], [0, 75]]


def test_a_bad_source_costs_only_its_own_row():
    sources = [b"text", ROCKET, None, "no.jpg", ROCKET.read_bytes()[:50_000], ROCKET]
    with pytest.warns(frameseam.FrameseamWarning) as caught:
        images = frameseam.load_images(sources, 8, dtype="float32", mean=2, boxes=[(0, 0, 50, 50)] * 5 + [[np.nan] * 4])
    kinds = {index: type(error).__name__ for index, error in images.errors.items()}
    assert kinds == {0: "BadInputError", 2: "BadInputError", 3: "NotFoundError", 5: "BadOptionsError"}
    assert (
        images.any(axis=(1, 2, 3)).tolist() == images.sizes.any(axis=1).tolist() == [i not in kinds for i in range(6)]
    )
    assert {index: list(map(type, said)) for index, said in images.warnings.items()} == {4: [frameseam.DamagedWarning]}
    assert [str(warning.message)[:7] for warning in caught] == [f"image {index}" for index in (0, 2, 3, 4, 5)]


def test_orientation_and_colour_conversion_can_be_turned_off():
    pixels = noise(4, 4, 3)
    exif = Image.Exif()
    exif[0x0112] = 3
    file = file_of(pixels, "PNG", exif=exif, icc_profile=swapped_profile())
    assert np.abs(frameseam.load_images([file], 4)[0] - pixels[::-1, ::-1, ::-1].astype(int)).max() <= 1
    assert np.array_equal(frameseam.load_images([file], 4, no_orient=True, color="keep")[0], pixels)
    uneven = file_of(pixels, "PNG", dpi=(100, 200))
    assert [frameseam.load_images([uneven], no_orient=off).sizes.tolist() for off in (False, True)] == [
        [[4, 8]],
        [[4, 4]],
    ]


def test_images_go_into_the_callers_array():
    out = np.full((4, 3, 5, 6), 9, np.float16)
    placements = frameseam.load_images([ROCKET, COFFEE], (5, 6), out=out[1:3], axes="chw")
    assert np.array_equal(out[1:3], frameseam.load_images([ROCKET, COFFEE], (5, 6), axes="chw", dtype="float16"))
    assert (out[[0, 3]] == 9).all() and placements.sizes[0].tolist() == [427, 640]
    frozen = np.zeros((1, 4, 4, 3), np.uint8)
    frozen.flags.writeable = False
    for bad, options, message in [
        (np.zeros((2, 4, 4, 3), np.uint8), {}, "shape"),
        (np.zeros((1, 4, 4, 3), np.float32), {"dtype": "float16"}, "not of float16"),
        (np.zeros((1, 4, 8, 3), np.uint8)[:, :, ::2], {}, "contiguous"),
        (frozen, {}, "cannot be written"),
        (frozen.copy(), {"device": "cuda"}, "is on cpu"),
        ([], {}, "expected an array"),
    ]:
        with pytest.raises(frameseam.BadOptionsError, match=f"^`out`.*{message}"):
            frameseam.load_images([ROCKET], 4, out=bad, **options)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_images_go_into_a_tensor_of_pytorchs(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs PyTorch with CUDA")
    expected = torch.from_dlpack(frameseam.load_images(FILES, 9, axes="chw", dtype="float32")).bfloat16()
    for layout in torch.contiguous_format, torch.channels_last:
        out = torch.empty(expected.shape, dtype=torch.bfloat16, device=device, memory_format=layout).fill_(3)
        frameseam.load_images(
            [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in FILES], 9, out=out, axes="chw"
        )
        assert torch.equal(out.cpu(), expected)


@pytest.mark.gpu
def test_images_stay_on_a_gpu():
    images = frameseam.load_images(FILES, device="cuda", dtype="bfloat16", **RANDOM)
    assert (images.shape, images.dtype, images.device) == ((21, 8, 8, 3), "bfloat16", "cuda:0")
    assert np.array_equal(images.crops, frameseam.load_images(FILES, **RANDOM).crops)
    assert [len(batch) for batch in frameseam.ImageLoader(FILES, 16, 8, "cuda")] == [16, 5]


def test_crops_do_not_depend_on_the_split_or_the_threads():
    halves = [frameseam.load_images(part, threads=1, **RANDOM) for part in (FILES[:4], FILES[4:])]
    assert np.array_equal(np.concatenate(halves), asyncio.run(frameseam.load_images_async(FILES, **RANDOM)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": (1, 2, 3)}, "^`size`: "),
        ({"width": 3}, 'no option "width"'),
        ({"boxes": [(1, 2, 3)]}, "^`boxes`: "),
        ({"boxes": [(1, 2, 3, 4)] * 2}, "1 sources, but 2 `boxes`"),
        ({"flips": [0.5]}, "^`flips`: "),
        ({"flip": 2}, "^`flip`: "),
        ({"seed": -1}, "^`seed`: "),
        ({"dtype": "bfloat16"}, "numpy has no bfloat16"),
        ({"background": (0, 0, 256)}, "^`background`: "),
        ({"mean": ([1], 2, 3), "dtype": "float32"}, "^`mean`: "),
    ],
)
def test_bad_options_fail_the_call(options, message):
    with pytest.raises(frameseam.BadOptionsError, match=message):
        frameseam.load_images([ROCKET], **options)


def epoch_of(loader):
    batches = list(loader)
    assert len(batches) == len(loader)
    return np.concatenate([batch.indices for batch in batches]).tolist(), np.concatenate(batches)


def test_a_loader_gives_each_source_once_in_an_epoch():
    loader = frameseam.ImageLoader(FILES, 8, 6, shuffle=True, flips=np.arange(21) % 2)
    order, images = epoch_of(loader)
    assert sorted(order) == list(range(21)) != order != epoch_of(loader)[0]
    assert np.array_equal(images, frameseam.load_images(FILES, 6, flips=np.arange(21) % 2)[order])
    assert epoch_of(frameseam.ImageLoader(FILES, 8, 6, drop_last=True))[0] == list(range(16))


def test_a_seeded_epoch_is_the_same_at_any_batch_size():
    first, second = (frameseam.ImageLoader(FILES, size, shuffle=True, **RANDOM) for size in (4, 9))
    epochs = [epoch_of(first), epoch_of(first)]
    second.epoch = 1
    order, images = epoch_of(second)
    assert order == epochs[1][0] != epochs[0][0] and np.array_equal(images, epochs[1][1])


def test_each_visit_to_a_source_has_a_crop_of_its_own():
    loader = frameseam.ImageLoader([ORBIT, ROCKET], 2, sampler=[1, 1, 1], **RANDOM)
    assert len({tuple(crop) for _ in range(2) for batch in loader for crop in batch.crops.tolist()}) == 6


def test_a_loader_names_a_bad_source_by_its_place_in_the_list():
    with pytest.warns(frameseam.SkippedWarning, match="^image 2 is all zeros"):
        assert [list(batch.errors) for batch in frameseam.ImageLoader([ORBIT, ORBIT, b""], 2, 4)] == [[], [0]]


def test_a_loader_reads_ahead_while_another_thread_has_the_gil(tmp_path):
    import ctypes

    os.mkfifo(pipe := tmp_path / "pipe")
    batches = iter(frameseam.ImageLoader([ORBIT, pipe], 1, 4))
    next(batches)
    # This call keeps the GIL, and ends only when the loader has read more than a pipe holds.
    assert ctypes.PyDLL(None).system(f"timeout 60 cp {ROCKET} {pipe}".encode()) == 0
    assert next(batches).sizes.tolist() == [[427, 640]]


def test_leaving_a_loader_stops_its_work():
    for _ in frameseam.ImageLoader([ORBIT, slow_job()], 1, 4):
        break
    # A fork waits for running jobs, and its child would refuse to work if it had to give up.
    if (child := os.fork()) == 0:
        os._exit(0 if frameseam.load_images([ORBIT]).any() else 1)
    assert os.waitpid(child, 0)[1] == 0
    python("import frameseam, common; batches = iter(frameseam.ImageLoader([common.ROCKET] * 99, 9)); next(batches)")


def test_info_keeps_the_gil():
    turns = []
    done = threading.Event()

    def take_turns():
        while not done.is_set():
            turns.append(time.sleep(0))

    other = threading.Thread(target=take_turns)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(10)
    other.start()
    try:
        kept = 0
        for _ in range(200):
            before = len(turns)
            frameseam.info(FILES[1])
            kept += len(turns) == before
    finally:
        sys.setswitchinterval(interval)
        done.set()
        other.join()
    assert kept > 100


TIMM = {"input_size": [3, 224, 224]}
CLIP = {"image_processor_type": "CLIPImageProcessor"}


@pytest.mark.parametrize(
    ("config", "name"),
    [
        (TIMM | {"interpolation": "lanczos"}, "interpolation"),
        (TIMM | {"crop_mode": "border"}, "crop_mode"),
        ({"input_size": [1, 28, 28]}, "input_size"),
        ({"input_size": [3, 100, 200]}, "input_size"),
        ({"image_processor_type": "DetrImageProcessor"}, "image_processor_type"),
        (CLIP | {"resample": 1}, "resample"),
        (CLIP | {"do_pad": True}, "do_pad"),
        (CLIP | {"do_resize": False}, "do_resize"),
        (CLIP | {"do_center_crop": False}, "do_center_crop"),
        (CLIP | {"size": {"shortest_edge": 800, "longest_edge": 1333}}, "size"),
    ],
)
def test_a_preset_refuses_by_name_what_it_cannot_match(config, name):
    with pytest.raises(frameseam.BadOptionsError, match=f"^`{name}` is .* cannot be matched exactly"):
        frameseam.preset(config)


def test_a_preset_needs_a_config(tmp_path):
    for config in {}, 3, {"input_size": 5}:
        with pytest.raises(frameseam.BadOptionsError):
            frameseam.preset(config)
    with pytest.raises(frameseam.NotFoundError, match="must have been downloaded"):
        frameseam.preset("timm/resnet18.a1_in1k")
    (tmp_path / "config.json").write_text('{"pretrained_cfg": {"input_size": [3, 64, 64], "crop_pct": 0.5}}')
    assert frameseam.preset(tmp_path)["short_side"] == 128
