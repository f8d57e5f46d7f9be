"""`grade release`: the students' bundle."""

from pathlib import Path
from string import Template

from nbconvert import HTMLExporter

from ..core.errors import GradekitError
from ..core.files import read_folder, write_file, write_folder, zipped
from ..core.layout import BESIDE, TEMPLATE
from .bundle import RUNTIME_LIBRARIES, TEMPLATES, bundle_files, requirements
from .leaks import refuse_leaks
from .links import missing_links
from .portable import with_first_and_last_cells, with_pictures
from .rehearsal import rehearse
from .upgrade import open_assignment


def release(root: Path, out: Path, *, skip_run: bool = False) -> str:
    """Return the assignment's title."""
    assignment = open_assignment(root)
    public, hidden = assignment.keys()
    settings = assignment.settings
    files = bundle_files(assignment.files)
    notebook = with_pictures(assignment.files[TEMPLATE], files)
    page, _ = HTMLExporter().from_notebook_node(notebook, {"metadata": {"name": settings.title}})
    files |= {
        "assignment.ipynb": with_first_and_last_cells(notebook),
        "assignment.html": page.encode(),
        "README.md": Template((TEMPLATES / "README.md.txt").read_text()).substitute(title=settings.title).encode(),
        "requirements.txt": requirements(
            RUNTIME_LIBRARIES, [*settings.libraries, *settings.notebook_libraries, "jupyterlab"]
        ),
    }
    if public.outline and (links := missing_links(public.outline, files)):
        mend = f"Put it in {BESIDE}, or mend the link, and rebuild"
        raise GradekitError(f"not released: the notebook links to {links[0]}, which is missing. {mend}")
    refuse_leaks(files, public, hidden)
    assignment.refuse_as_output(out)
    if not skip_run and settings.source == "gradekit":  # Another grader's source does not mark its deliberate errors.
        rehearse(assignment.files)
    if out.suffix.lower() == ".zip":
        write_file(out, zipped(files))
    elif strangers := sorted(read_folder(out).keys() - files.keys()):
        raise GradekitError(f"{out} holds {strangers[0]}, which is no part of the bundle. Choose an empty folder")
    else:
        write_folder(out, files)
    return settings.title
