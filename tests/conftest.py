import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from classroom import Classroom
from kit import run
from small import cubes

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def built_starter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starter") / "line"
    run("new", folder, "--with-checks")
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


@pytest.fixture(scope="session")
def cube(tmp_path_factory):
    """An assignment with one function, worth one point."""
    return cubes(
        tmp_path_factory.mktemp("cube"), files={"data/three.txt": "3", "student_template/units.py": "CM = 100"}
    )


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["GRADEKIT_ENGINE"] = "no-engine"  # The tests in systems/ have one.
    os.environ.setdefault("UV_CACHE_DIR", str(Path.home() / ".cache/uv"))
    os.environ.setdefault("PIP_CACHE_DIR", str(Path.home() / ".cache/pip"))


@pytest.fixture
def room(cube, tmp_path):
    return Classroom(tmp_path, cube)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))


@pytest.fixture
def new_page(browser):
    """Each has cookies of its own. The test fails if a script raises or alerts, or anything else is loaded."""
    contexts, trouble = [], []

    def make():
        contexts.append(browser.new_context())
        page = contexts[-1].new_page()
        page.set_default_timeout(20_000)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda sent: sent.resource_type in ("document", "fetch") or trouble.append(sent.url))
        return page

    yield make
    for context in contexts:
        context.close()
    assert trouble == []
