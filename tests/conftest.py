import shutil

import pytest
from hypothesis import HealthCheck, settings

from kit import run

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def built_starter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starter") / "line"
    run("new", folder)
    return folder


@pytest.fixture
def starter(built_starter, tmp_path):
    return shutil.copytree(built_starter, tmp_path / "line")


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released") / "bundle"
    run("release", "--out", folder)
    return folder


@pytest.fixture
def bundle(released, tmp_path):
    return shutil.copytree(released, tmp_path / "bundle")
