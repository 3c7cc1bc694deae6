import pytest

import frameseam
from common import python


@pytest.fixture(scope="session")
def gpu_problem():
    """Another process asks, so that this one may still fork children that start CUDA."""
    return python("import frameseam; frameseam.devices()", check=False).stderr.strip().rpartition("\n")[2]


@pytest.fixture(autouse=True)
def skip_without_a_gpu(request):
    if request.node.get_closest_marker("gpu") and (problem := request.getfixturevalue("gpu_problem")):
        assert problem.startswith(f"frameseam.errors.{frameseam.NoDeviceError.__name__}"), problem
        pytest.skip("needs a GPU")
