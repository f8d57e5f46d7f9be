"""Whether two versions of a generated file differ by more than another machine's rounding."""

import io
from typing import Any

import numpy as np

from ..core.compare import first_difference
from ..core.files import unzipped
from ..core.plain import unpack


def alike(name: str, old: bytes | None, new: bytes) -> bool:
    if old is None or old == new:
        return old == new
    try:
        return first_difference(_content(name, new), _content(name, old), rtol=1e-7, atol=1e-9) is None
    except Exception:  # The old file may be damaged in any way.
        return False


def _content(name: str, stored: bytes) -> Any:
    if name.endswith((".zip", ".npz")):
        return {member: _content(member, content) for member, content in unzipped(stored).items()}
    if name.endswith(".npy"):
        array = np.load(io.BytesIO(stored))
        return array.shape, array
    return unpack(stored) if name.endswith(".msgpack") else stored
