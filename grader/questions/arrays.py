"""Reads the declared arrays from results files: never with pickle, and each header before its data."""

import io
import math

import numpy as np
from numpy.lib import format as npy

from ..core.archive import Upload, open_zip, read_entry, too_large
from ..core.errors import Unreadable
from ..core.settings import ResultArray, Results
from ..notebook.syntax import compiling

Arrays = dict[str, np.ndarray]


def read_arrays(files: dict[str, Upload], settings: Results, limit_mb: int) -> Arrays:
    """`files` is keyed by the declared names. Runs past the declared number are dropped."""
    arrays = {}
    for name, declared in settings.arrays.items():
        if declared.file not in files:
            raise Unreadable(f"{declared.file} is missing from the results")
        try:
            array = _read_array(_npy_bytes(files[declared.file], name, declared, limit_mb), declared, settings.runs)
        except Unreadable as problem:
            place = f"`{name}` in {declared.file}" if declared.file.endswith(".npz") else declared.file
            raise Unreadable(f"{place} cannot be used: {problem}") from None
        arrays[name] = array
    counts = {name: len(arrays[name]) for name, declared in settings.arrays.items() if declared.per_run}
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"`{name}` has {count}" for name, count in counts.items())
        raise Unreadable(f"The arrays' shapes disagree on the number of runs: {listed}")
    return arrays


def _npy_bytes(file: Upload, name: str, declared: ResultArray, limit_mb: int) -> bytes:
    if file.problem:
        raise Unreadable(file.problem)
    if declared.file.endswith(".npy"):
        return file.content
    archive = open_zip(file.content)
    if f"{name}.npy" not in archive.namelist():
        raise Unreadable("the file has no such key")
    if (entry := archive.getinfo(f"{name}.npy")).file_size > limit_mb * 10**6:
        raise Unreadable(too_large(limit_mb))
    return read_entry(archive, entry)


def _read_array(content: bytes, declared: ResultArray, runs: int) -> np.ndarray:
    stream = io.BytesIO(content)
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        with compiling():  # NumPy parses the header as Python.
            shape, fortran_order, dtype = read_header(stream)
    except Exception:
        raise Unreadable("it is not an array saved by NumPy") from None
    if dtype.kind not in "biuf":
        raise Unreadable(f"it holds {'pickled objects' if dtype.hasobject else 'text or records'}, not real numbers")
    wanted = tuple(runs if size == "runs" else size for size in declared.shape)
    fixed = slice(declared.per_run, None)
    if len(shape) != len(wanted) or shape[fixed] != wanted[fixed] or min(shape, default=1) < 1:
        raise Unreadable(f"its shape is {str(shape)[:60]}, not {wanted}")
    if (count := math.prod(shape)) * dtype.itemsize > len(content) - stream.tell():
        raise Unreadable("it holds less data than its shape declares")
    array = np.frombuffer(content, dtype, count, stream.tell()).reshape(shape, order="F" if fortran_order else "C")
    with np.errstate(all="ignore"):
        array = (array[:runs] if declared.per_run else array).astype(float)
    if declared.equals is not None and (array != declared.equals).any():
        raise Unreadable(f"it is {array.flat[0]:g}, not {declared.equals:g}")
    return array
