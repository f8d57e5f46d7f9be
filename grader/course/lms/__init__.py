"""One module for each LMS: how it names a download's files, what its sheet looks like, and how it takes feedback."""

from .base import Layout, Lms
from .blackboard import Blackboard
from .brightspace import Brightspace
from .canvas import Canvas
from .folders import Folders
from .moodle import Moodle

SYSTEMS: list[Lms] = [Moodle(), Blackboard(), Brightspace(), Canvas()]  # Canvas's names are the least distinctive.
FOLDERS = Folders()
LAYOUTS: dict[str, Layout] = {option: layout for layout in (*SYSTEMS, FOLDERS) for option in layout.options}
