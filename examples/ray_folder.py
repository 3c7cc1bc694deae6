#!/usr/bin/env python3
"""Converts a folder of pictures and animations with Ray Data, on this machine or on a cluster.

    python examples/ray_folder.py samples/ small/ --width 160
    python examples/ray_folder.py /shared/in /shared/out --address auto --gpus 0.25

On a cluster, every node must have `frameseam[ray]` and see both folders.
"""

import argparse
import contextlib
import os
import site
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any


@contextlib.contextmanager
def private_machine() -> Iterator[None]:
    """Keeps a Ray that is imported and started meanwhile to this machine."""
    before = dict(os.environ)
    # Even with reporting off, Ray asks the clouds' metadata addresses where it is, unless its home has this file.
    # So it gets a home of its own, and keeps the user's packages and the driver's compiled kernels.
    os.environ.setdefault("PYTHONUSERBASE", site.getuserbase())
    os.environ.setdefault("CUDA_CACHE_PATH", str(Path.home() / ".nv/ComputeCache"))
    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        # On any system, the last is how Ray is told to listen on loopback alone.
        os.environ.update(HOME=home, RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def save(row: dict[str, Any], source: Path, target: Path, format: str) -> dict[str, Any]:
    """Writes a row's file. The old extension stays in the name, so that a.gif and a.png do not meet."""
    if not row["error"]:
        file = target / f"{Path(row['path']).relative_to(source)}.{format}"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(row["bytes"])
    return {"error": row["error"] or "", "warnings": "\n".join(row["warnings"])}


def convert(arguments: argparse.Namespace) -> int:
    """Gives the number of files that failed."""
    import ray.data

    import frameseam.ray

    source, target = arguments.source.resolve(), arguments.target.resolve()
    # Ray's own readers would pass over names that begin with _, as many cameras' do.
    files = ray.data.from_items([{"path": str(path)} for path in sorted(source.rglob("*")) if path.is_file()])
    options = {"column": "path", "width": arguments.width, "gpus": arguments.gpus, "batch_size": 8}
    converted = frameseam.ray.composite(files, arguments.format, **options)
    rows = converted.map(save, fn_args=(source, target, arguments.format), num_cpus=0).take_all()
    for row in rows:
        for message in filter(None, [row["error"], row["warnings"]]):
            print(message, file=sys.stderr)
    failed = sum(bool(row["error"]) for row in rows)
    print(f"converted {len(rows) - failed} of {len(rows)} files into {target}")
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--format", default="webp")
    parser.add_argument("--width", help="in pixels or percent")
    parser.add_argument("--gpus", type=float, default=0, help="each actor's share of a GPU")
    parser.add_argument("--address", help="a running cluster's; by default Ray is started here")
    arguments = parser.parse_args()
    if not arguments.source.is_dir():
        parser.error(f"{arguments.source} is not a folder")

    with contextlib.nullcontext() if arguments.address else private_machine():
        import ray

        if arguments.address:
            ray.init(arguments.address)
        else:
            ray.init("local", include_dashboard=False)
        try:
            return 1 if convert(arguments) else 0
        finally:
            ray.shutdown()


if __name__ == "__main__":
    sys.exit(main())
