"""Starts the server, and leaves the class's sheets and pages up to date when it stops."""

import gc
import logging
import signal
import socket
import sys
import threading
import webbrowser
from pathlib import Path

from flask import Flask
from flask.typing import ResponseReturnValue
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from ..core.errors import GradekitError, command_line
from ..course.run import has_class
from ..course.store import open_alone
from . import marking, overview, students
from .claims import Claims
from .context import Site, page
from .desk import Desk
from .finishing import write_exports
from .guard import ANY_ADDRESS, Guard, add_headers

USUAL_PORT = 8642
LARGEST_REQUEST = 2_000_000


def serve(out: Path, port: int | None, host: str, no_browser: bool, unconfined: bool) -> None:
    _refuse_unless_graded(out)
    listener = _listen(host, port)
    desk, guard, port = Desk(out), Guard(host), listener.getsockname()[1]
    gc.freeze()  # Looking through a large class for garbage would now and then hold up a key.
    app = make_app(Site(desk, Claims(out), unconfined), guard, port)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns whenever a request has to wait.
    server = create_server(app, sockets=[listener], threads=8, max_request_body_size=LARGEST_REQUEST)
    if host in ANY_ADDRESS:
        name = socket.gethostname()
    elif ":" in host:  # An IPv6 address.
        name = f"[{host}]"
    else:
        name = host
    address = f"http://{name}:{port}/?token="
    print(
        f"Marking {out}. Whoever has this address can change grades. Ctrl-C stops.\n{address}{guard.token}", flush=True
    )
    if not no_browser:  # A browser in the terminal would not return.
        threading.Thread(target=webbrowser.open, args=[f"{address}{guard.launch_token}"], daemon=True).start()
    for stop in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)):
        signal.signal(stop, lambda *_: sys.exit())
    server.run()  # It returns on Ctrl-C and on SystemExit.
    _leave_up_to_date(desk)


def _leave_up_to_date(desk: Desk) -> None:
    with desk.reading():
        if desk.store.memory().decisions_written == len(desk.course.history):
            return
        if desk.course.waiting():
            rerun = command_line("grade", "class", "--out", desk.out)
            print(f"All is saved. Some students are still to be graded, so to write the sheets and pages: {rerun}")
            return
    write_exports(desk.out)
    print(f"The sheets and pages in {desk.out} are up to date.")


def _refuse_unless_graded(out: Path) -> None:
    if not has_class(out):
        raise GradekitError(f"{out} holds no class. First: {command_line('grade', 'class', 'DOWNLOAD', '--out', out)}")
    with open_alone(out) as store:
        if not store.format:
            first = command_line("grade", "class", "--out", out, "--assignment", "DIR")
            raise GradekitError(f"this version of gradekit has not opened {out} yet. First: {first}")


def make_app(site: Site, guard: Guard, port: int) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.extensions["gradekit"] = site
    # A browser shares its cookies among a machine's ports.
    app.config.update(SECRET_KEY=guard.token, SESSION_COOKIE_NAME=f"gradekit-{port}", SESSION_COOKIE_SAMESITE="Lax")
    app.before_request(guard.admit)
    app.after_request(add_headers)
    for views in (overview.views, marking.views, students.views):
        app.register_blueprint(views)
    for kind in (HTTPException, GradekitError):
        app.register_error_handler(kind, _problem_page)
    return app


def _problem_page(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        return page("problem.html", problem=error.description), error.code or 500
    return page("problem.html", problem=f"{str(error)[:1].upper()}{str(error)[1:]}."), 409


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None:
            return _listen(host, 0)
        raise GradekitError(f"cannot listen on {host}, port {port}: {error}. Choose another --port or --host") from None
