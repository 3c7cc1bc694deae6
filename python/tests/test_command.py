"""The package gives what the command does, and installs it."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import frameseam
from common import COFFEE, COMMAND, ORBIT, ROCKET, ROOT, file_of, noise, swapped_profile
from frameseam import options as types

pytestmark = pytest.mark.filterwarnings("ignore::frameseam.FrameseamWarning")


def command(job, sources, output, options):
    flags = []
    for name, value in {"color": "srgb", **options}.items():
        for item in value if isinstance(value, list) else [value]:
            flags.append(f"--{name.replace('_', '-')}" + ("" if item is True else f"={item}"))
    subprocess.run([COMMAND, job, *sources, "-o", output, *flags], check=True)
    return output.read_bytes()


CASES = [
    ("composite", ORBIT, "gif", {}),
    ("composite", ORBIT, "gif", {"width": "50%", "lossy": 30, "colors": 16, "no_dither": True}),
    ("composite", ORBIT, "webp", {"width": 64, "height": 64, "fit": "contain", "gravity": "north", "quality": 70}),
    ("composite", ORBIT, "apng", {"frames": "3..20", "step": 2, "rotate": 90, "flip": "vertical", "plays": 2}),
    ("composite", ORBIT, "gif", {"speed": 1.5, "reverse": True, "sample": 5, "overlay": ORBIT, "overlay_width": "30%"}),
    ("composite", ORBIT, "y4m", {"fps": "30000/1001", "color_matrix": "bt709", "background": "teal"}),
    ("composite", ORBIT, "gif", {"max_bytes": 3000, "strict": True}),
    ("composite", ORBIT, "bmp", {"frame": 7, "crop": "40x30+10+20", "width": 100, "filter": "linear", "edge": "border"}),
    ("composite", ROCKET, "jpg", {"aspect": "4:5", "gravity": "smart", "subsampling": 444, "keep_metadata": True}),
    ("composite", ROCKET, "png", {"aspect": 1, "gravity": "smart", "importance": COFFEE, "width": 900, "no_enlarge": True}),
    ("composite", ROCKET, "tiff", {"overlay": COFFEE, "overlay_at": "southeast+8+8", "overlay_opacity": 0.5}),
    ("seamcarve", ROCKET, "jpeg", {"aspect": "1:1", "method": "smart"}),
    ("seamcarve", ROCKET, "png", {"width": 600, "protect": ["auto", "50x50+0+0"], "rigidity": 2, "energy": "backward"}),
    ("seamcarve", ROCKET, "png", {"remove": "12x30+300+100", "restore_size": True, "seams_per_pass": 4}),
    ("seamcarve", ROCKET, "rgba", {"width": 100, "height": 100, "scale_first": True, "amount": 0.5, "method": "ncsc"}),
    ("seamcarve", ORBIT, "gif", {"width": "90%", "temporal": "per-frame"}),
    ("seamcarve", ORBIT, "gif", {"height": 100, "ramp": True}),
]  # fmt: skip


@pytest.mark.parametrize("backend", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(("job", "source", "format", "options"), CASES)
def test_files_are_equal(job, source, format, options, backend, tmp_path):
    options = {**options, "backend": backend}
    expected = command(job, [source], tmp_path / f"out.{format}", options)
    assert getattr(frameseam, job)(source, **options).encode(format) == expected


@pytest.mark.parametrize("color", ["srgb", "keep"])
def test_a_profile_is_treated_alike(color, tmp_path):
    (source := tmp_path / "in.png").write_bytes(file_of(noise(9, 9, 3), "PNG", icc_profile=swapped_profile()))
    expected = command("composite", [source], tmp_path / "out.png", {"color": color})
    assert frameseam.composite(source, color=color).encode("png") == expected


def test_masks_maps_and_views_are_equal(tmp_path):
    mask = np.zeros((427, 640), bool)
    mask[:, :200] = True
    Image.fromarray(mask).save(tmp_path / "mask.png")
    beside = {f"save_{name}": tmp_path / f"{name}.png" for name in ("map", "seams", "uv")}
    options = {"width": 600, "protect": tmp_path / "mask.png", "backend": "cpu"}
    expected = command("seamcarve", [ROCKET], tmp_path / "out.png", options | beside)

    job = frameseam.seamcarve(ROCKET, width=600, protect=mask, backend="cpu")
    assert job.encode("png") == expected
    assert job.seam_map() == beside["save_map"].read_bytes()
    assert frameseam.seamcarve(ROCKET, width=600, use_map=job.seam_map()).encode("png") == expected
    assert frameseam.seamcarve(ROCKET, **options, view="seams").encode("png") == beside["save_seams"].read_bytes()
    assert np.array_equal(job.uv() >> 8, np.asarray(Image.open(beside["save_uv"])))


def test_a_join_and_a_sheet_are_equal(tmp_path):
    options = {"join": True, "delay": 250, "width": 48, "backend": "cpu"}
    expected = command("composite", [ROCKET, COFFEE], tmp_path / "out.gif", options)
    assert frameseam.composite([ROCKET, COFFEE.read_bytes()], **options).encode("gif") == expected

    expected = command("composite", [ORBIT], tmp_path / "s.png", {"sheet": True, "columns": 5, "padding": 2})
    sheet, atlas = frameseam.composite(ORBIT).sheet("png", "s.png", columns=5, padding=2)
    assert (sheet, json.loads(atlas)) == (expected, json.loads((tmp_path / "s.json").read_text()))


@pytest.mark.parametrize("job", ["composite", "seamcarve"])
def test_every_flag_is_an_option_or_a_method(job):
    text = subprocess.run([COMMAND, job, "--help"], capture_output=True, text=True, check=True).stdout
    flags = {
        line.split("--")[1].split()[0].replace("-", "_") for line in text.splitlines() if line.startswith("      --")
    }
    own = {"format", "audio", "overwrite", "timings", "sheet", "atlas", *types.SheetOptions.__annotations__}
    names = getattr(types, f"{job.title()}Options").__annotations__
    assert len(flags) > 40
    assert {flag for flag in flags - own - names.keys() if not flag.startswith("save_")} == set()
    assert all(f" {name}: " in getattr(frameseam, job).__doc__ for name in names)


def test_the_options_types_follow_the_schema():
    pieces = runpy.run_path(ROOT / "build-support/python-options")["pieces"]
    assert "".join(pieces()) == Path(types.__file__).read_text(), "run build-support/python-options"


@pytest.mark.parametrize("start", [[Path(sys.executable).with_name("frameseam")], [sys.executable, "-m", "frameseam"]])
def test_the_command_is_installed(start):
    def run(*arguments, **more):
        return subprocess.run([*start, *arguments], capture_output=True, check=False, **more)

    assert run("--version").stdout.decode().split() == ["frameseam", frameseam.__version__]
    piped = run("composite", "-", "-o", "-", "--format=gif", "--width=9", "--backend=cpu", input=ORBIT.read_bytes())
    assert piped.stdout == frameseam.composite(ORBIT, width=9, backend="cpu").encode("gif")
    assert (run("info", b"no-such-\xff").returncode, run("--no-such-flag").returncode) == (1, 2)
