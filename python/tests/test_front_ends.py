"""The program, the service and Python give the same files, warnings and refusals for the same options."""

import json
import random
import re
import subprocess
import urllib.error
import urllib.request
import warnings
from collections import Counter
from pathlib import Path

import pytest

import frameseam
from _frameseam import native
from common import COMMAND, ORBIT, ROCKET, ROOT, file_of, noise

# Switches and choices come from the schema. In each of these lists, the last value is refused.
VALUES = {
    "width": [20, "70%", 52, 0], "height": [24, "110%", "tall"], "aspect": ["1:1", 2, "0:1"],
    "crop": ["30x20+3+4", "2,2,20,20", "9x9+99+0"], "background": ["teal", "#ff000080", "nothing"],
    "rigidity": [2, -1], "seams_per_pass": [4, 0], "amount": [0.5, "30%", 2],
    "start": [0.1, "soon"], "duration": [0.3, 0], "frames": ["2..9", "..3", "3..3"], "frame": [0, 3, 99], "step": [2, 0],
    "quality": [40, 95, 101], "lossy": [50, 256], "colors": [8, 1], "max_bytes": [2500, "3K", "1MB", "much"],
    "fps": [10, "30000/1001", 0], "speed": [2, 0.5, 0], "sample": [1, 3, 0], "plays": [0, 3, -1],
    "overlay_at": ["southeast+2+2", "-3+1", "smart"], "overlay_width": ["30%", 9, 0], "overlay_opacity": [0.5, 2],
    "overlay": [Path("mask.png"), Path("in.gif"), Path("text")], "importance": [Path("mask.png"), Path("text")],
    "protect": ["auto", "9x9+1+1", Path("mask.png"), Path("black.png"), Path("text")],
    "remove": ["2x9+5+5", "3x3+20+9", "auto"], "use_map": [Path("map.png"), Path("mask.png")],
    "subjects": ["builtin", "magic"], "gravity": ["smart", "north", "30%,60%", "up"], "trim": [0, 40, 256],
    "radius": [5, "50%", -1], "pad": [2, "1,2,3,4", "wide"], "blur": [0.5, 3, 1001], "sharpen": [1, 11],
    "pixelate": [4, -1], "brightness": [0.5, "120%", -1], "contrast": [2, "x"], "saturation": [0, 3, -1],
    "hue": [-90, "45deg", "red"], "text": ["Hi", "a 你 b", "x" * 2001], "text_at": ["south", "+2+2", "smart"],
    "text_box": ["50%x20", "9"], "text_size": [9, "30%", 0], "text_color": ["red", "nothing"],
    "text_outline": ["blue", "nothing"], "font": [Path("font.ttf"), Path("text")],
}  # fmt: skip
FORMATS = ["gif", "png", "apng", "webp", "avif", "jpeg", "tiff", "bmp", "y4m", "rgba"]


def random_options(rng, command):
    shared = [
        it for it in native.options(command) if it[1] not in ("running", "engine", "permissions") and it[0] != "view"
    ]
    options = {"color": "srgb"}
    for name, _, schema in rng.sample(shared, rng.randint(1, 6)):
        if schema.get("type") == "boolean":
            options[name] = True
        else:
            *valid, invalid = VALUES.get(name) or [*filter(None, schema["enum"]), "other"]
            options[name] = invalid if rng.random() < 0.06 else rng.choice(valid)
    if any(name.startswith(("text_", "font")) for name in options) and rng.random() < 0.9:
        options.setdefault("text", "Hi")
    return options


def by_the_program(command, source, format, options):
    flags = [f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}") for name, value in options.items()]
    line = [COMMAND, command, source, "-o-", f"--format={format}", "--backend=cpu", *flags]
    run = subprocess.run(line, capture_output=True, check=False)
    # The program also names the files.
    lines = re.sub(
        rf"(?m)^frameseam: ({source}: )?|warning: | (\w+\.\w+|text)(?=:)", "", run.stderr.decode()
    ).splitlines()
    return (None, lines[-1:]) if run.returncode else (run.stdout, sorted(lines))


def by_the_service(address, command, source, format, options):
    def part(name, value):
        content = value.read_bytes() if isinstance(value, Path) else str(value).encode()
        return f'--part\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n'.encode() + content + b"\r\n"

    body = b"".join(part(*pair) for pair in {"file": source, "format": format, **options}.items()) + b"--part--\r\n"
    request = urllib.request.Request(
        f"{address}/{command}", body, {"Content-Type": "multipart/form-data; boundary=part"}
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return answer.read(), [it["message"] for it in json.loads(answer.headers.get("Frameseam-Warnings", "[]"))]
    except urllib.error.HTTPError as refusal:
        assert refusal.code in (400, 422)
        return None, [json.load(refusal)["error"]]


def by_python(command, source, format, options):
    with warnings.catch_warnings(record=True) as issued:
        warnings.simplefilter("always")
        try:
            file = getattr(frameseam, command)(source.read_bytes(), **options, backend="cpu").encode(format)
        except frameseam.FrameseamError as error:
            return None, [str(error)]
    return file, sorted(str(warning.message) for warning in issued)


def as_flags(message):
    return re.sub(r"`(\w+)(=\S*?)?`", lambda it: f"--{it[1].replace('_', '-')} {(it[2] or '')[1:]}".strip(), message)


@pytest.fixture
def address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, source in ("in.gif", ORBIT), ("in.jpg", ROCKET):
        frameseam.composite(source, width=48, height=36, fit="fill", frames="..12").save(name)
    Path("cut.gif").write_bytes(Path("in.gif").read_bytes()[:-400])
    Path("mask.png").write_bytes(file_of(noise(36, 48) > 250, "PNG"))
    Path("black.png").write_bytes(file_of(noise(36, 48) * 0, "PNG"))
    Path("map.png").write_bytes(frameseam.seamcarve("in.jpg", width=16).seam_map())
    Path("font.ttf").symlink_to(ROOT / "assets/DejaVuSans-Bold.ttf")
    Path("text").write_text("no picture")
    line = [COMMAND, "serve", "--bind=127.0.0.1:0", "--backend=cpu", "--log=off", "--allow-font-uploads"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as service:
        yield service.stdout.readline().split()[-1]
        service.kill()


def test_random_options_give_the_same_everywhere(address):
    seen = Counter()
    for seed in range(600):
        rng = random.Random(seed)
        command = rng.choice(["composite", "seamcarve"])
        source = Path(rng.choice(["in.gif", "in.jpg", "in.jpg", "cut.gif"]))
        case = command, source, rng.choice(FORMATS), random_options(rng, command)
        file, messages = by_the_service(address, *case)
        assert by_the_program(*case) == (file, sorted(map(as_flags, messages))), case
        assert by_python(*case) == (file, sorted(re.sub(r"(`\w+=)(\S*?)`", r'\1"\2"`', it) for it in messages)), case
        seen["refused" if file is None else "warned" if messages else "plain"] += 1
    assert min(seen[kind] for kind in ("refused", "warned", "plain")) > 50, seen


def test_info_has_the_same_fields(address):
    of_program = json.loads(subprocess.check_output([COMMAND, "info", "--json", "in.gif"]))
    assert json.loads(by_the_service(address, "composite", Path("in.gif"), "gif", {"output": "info"})[0]) == of_program
    of_program["delays"] = of_program.pop("delays_ms")
    assert frameseam.info("in.gif")._asdict() == of_program | {"placeholders": None}
