"""What `grade release` adds to the students' notebook, and no key knows of."""

import re

# It must work when the notebook is all that there is, and it leaves no name behind for an answer to lean on.
SET_UP = """\
# @title Run this cell first. On Colab it asks for the assignment's zip file.
def _set_up():
    import io, os, pathlib, sys, zipfile

    if sys.platform == "emscripten":  # JupyterLite loads a library once a cell names it.
        import matplotlib, msgspec, numpy
    elif "google.colab" in sys.modules:
        from google.colab import files

        while not os.path.exists("selfcheck.py"):
            print("Choose the zip file that this notebook came in.")
            uploads = [io.BytesIO(content) for content in files.upload().values()]
            if not uploads:
                raise SystemExit("Nothing was uploaded. Run this cell again.")
            for bundle in map(zipfile.ZipFile, filter(zipfile.is_zipfile, uploads)):
                for name in [name for name in bundle.namelist() if name.endswith("_selfcheck/__init__.py")][:1]:
                    bundle.extractall()
                    os.chdir(pathlib.Path(name).parents[1])
        sys.path.insert(0, os.getcwd())
        from _selfcheck.student.colab import install_missing

        install_missing()


_set_up()"""

HAND_IN = """\
# Save the notebook, then run this cell. It checks your work and writes submission.zip, which Colab downloads.
import selfcheck

selfcheck.hand_in()"""

# The groups are what comes before a picture's address, and the address.
PICTURE = re.compile(
    r"""(!\[[^\]\[]*\]\(\s*|<img\b[^<>]*?\bsrc\s*=\s*["']?)"""
    r"""((?<=")[^"<>\n]+|(?<=')[^'<>\n]+|<[^<>\n]+>|[^\s)>"']+)"""
)


def without_pictures(text: str) -> str:
    """The same for a cell whose pictures are embedded as for one that links to them."""
    return PICTURE.sub(r"\1", text)
