"""The examples in the manual."""

import importlib.util
import re

import pytest

from common import ROOT, python

EXAMPLES = [
    example
    for page in ("docs/python.md", "docs/images.md", "README.md")
    for example in re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
]


def test_there_are_examples():
    assert len(EXAMPLES) >= 12


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_runs(example, tmp_path):
    imports = re.findall(r"^import (\w+)", example, re.MULTILINE)
    for name in {"ray", "timm", "torch"}.intersection(imports):
        if not importlib.util.find_spec(name):
            pytest.skip(f"needs {name}")
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    result = python(f"""
        import os, runpy
        os.chdir({str(tmp_path)!r})
        with runpy.run_path({str(ROOT / "examples/ray_folder.py")!r})["private_machine"]():
            exec({example!r}, {{}})
    """)
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", result.stdout)]
    assert "optimizer" not in example or losses[-1] < losses[0]
    assert "pretrained" not in example or "coffee.jpg espresso" in result.stdout
