"""A cluster's worker reads notebooks on one thread while its library runs on others."""

import ast
import threading
import time
from contextlib import suppress

from grader.notebook.notebook import Notebook


class SlowGarbage:
    def __init__(self):
        self.cycle = self

    def __del__(self):
        time.sleep(0.001)


def test_a_notebook_is_read_while_another_thread_parses():
    done = threading.Event()

    def parse_meanwhile():
        while not done.wait(0.0001):
            with suppress(SystemError):
                ast.parse("x = [1, 2]")

    thread = threading.Thread(target=parse_meanwhile)
    thread.start()
    try:
        for _ in range(10):
            SlowGarbage()
            assert len(Notebook.of_code(["y = f(a, [1, 2, 3])\n" * 300]).statements) == 300
    finally:
        done.set()
        thread.join()
