"""Real Windows CPython under Wine, with the checkout's wheel in a venv."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from wine_gaps import PSUTIL, TRUE_CPU_TIMES, bcryptprimitives

from kit import ROOT, UV, run

PYTHON = "3.11"  # Later ones ask WMI in platform.uname(), which crashes Wine 8.
LONGEST_SECONDS = 150


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Windows:
    def __init__(self, home):
        self.home, self.base, self.venv = home, home / "Python", home / "venv"
        self.temp = home / "wine/drive_c/users/Zoé Müller/Temp"
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")} | {
            "USER": self.temp.parent.name,
            "LC_ALL": "C.UTF-8",
            "WINEPREFIX": str(home / "wine"),
            "WINEDEBUG": "-all",
            "WINEPATH": ";".join(map(windows_path, [self.base, self.base / "Library/bin"])),
            # Microsoft's own C runtime, since Wine 8's lacks functions that NumPy calls.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winedbg.exe=",
        }

    def install(self):
        create = ["create", "-qy", "-r", self.home / "mamba", "-p", self.base, "--platform", "win-64"]
        packages = ["--override-channels", "-c", "conda-forge", f"python={PYTHON}"]
        run(*create, *packages, command=["micromamba"], env=os.environ | {"CONDA_OVERRIDE_WIN": "10"})
        shutil.rmtree(self.base / "lib", ignore_errors=True)  # Laid out for Linux, and it would hide Lib.
        (self.home / "wine").mkdir()
        # Wine's services start here and stay, so that they hold no later command's pipes open.
        self.control("wineserver", "--persistent")
        self.control("wine", "winecfg", "-v", "win10")
        if not (library := self.home / "wine/drive_c/windows/system32/bcryptprimitives.dll").exists():
            library.write_bytes(bcryptprimitives())
        self.run(self.base / "python.exe", "-m", "venv", "--without-pip", windows_path(self.venv))
        libraries = self.venv / "Lib/site-packages"
        target = ["--python-platform", "windows", "--python-version", PYTHON, "--only-binary", ":all:"]
        run("pip", "install", *target, "--target", libraries, "-r", ROOT / "pyproject.toml", "pip", PSUTIL, command=UV)
        shutil.move(libraries / "share", self.venv)  # nbconvert's templates.
        (libraries / "sitecustomize.py").write_text(TRUE_CPU_TIMES)
        run("build", "--wheel", "--out-dir", self.home, ROOT, command=UV)
        (wheel,) = self.home.glob("*.whl")
        self.python("-m", "pip", "install", "--no-index", "--no-deps", wheel.name)  # Only pip makes grade.exe.

    def control(self, *command, check=True):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(command, env=self.environment, check=check, timeout=LONGEST_SECONDS, **quiet)

    def start(self, program, *words, cwd=None):
        """Its output is piped, and so is in cp1252."""
        return subprocess.Popen(
            ["wine", self.venv / "Scripts" / program, *words],
            cwd=cwd or self.home,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="cp1252",
            errors="replace",
        )

    def run(self, *command, status=0, cwd=None):
        process = self.start(*command, cwd=cwd)
        said, _ = process.communicate(timeout=LONGEST_SECONDS)
        assert process.returncode == status and "Traceback" not in said, said
        return said

    def python(self, *words, **options):
        return self.run("python.exe", *words, **options)

    def grade(self, *words, **options):
        return self.run("grade.exe", *words, **options)

    @contextmanager
    def holding_open(self, path):
        """As Excel does: others may read it, but not replace it."""
        script = "import os, sys, time; file = open(sys.argv[1]); print(os.getpid(), flush=True); time.sleep(999)"
        with self.start("python.exe", "-c", script, windows_path(path)) as holder:
            pid = int(holder.stdout.readline())
            try:
                yield
            finally:
                self.python("-c", f"import os; os.kill({pid}, 9)")


@contextmanager
def installed(home):
    missing = [program for program in ("wine", "wineserver", "micromamba") if not shutil.which(program)]
    assert not missing, f"these tests need {', '.join(missing)}"
    windows = Windows(home)
    try:
        windows.install()
        yield windows
    finally:
        windows.control("wineserver", "--kill", check=False)
        windows.control("wineserver", "--wait", check=False)
        shutil.rmtree(home, ignore_errors=True)  # Over a gigabyte.
