"""What Windows has and Wine 8 lacks. Both are mended beneath gradekit, which runs as it is."""

import struct

# Asked for another process's CPU time, Wine gives the caller's own. Its list of all processes has the true one.
PSUTIL = "psutil==7.2.2"  # This reaches inside it.
TRUE_CPU_TIMES = """
from psutil import _psutil_windows as native
times = native.proc_times
native.proc_times = lambda pid: (*native.proc_info(pid)[2:4], times(pid)[2])
"""


def bcryptprimitives():
    """Wheels written in Rust, such as nh3, get random bytes from this DLL. Ours has no code: it forwards the call."""
    start, size = 0x1000, 0x200  # Of its one section, which is the table of exports.
    name, target = b"ProcessPrng\0", b"advapi32.SystemFunction036\0"
    exports = struct.pack("<12x7I", start + 50, 1, 1, 1, start + 40, start + 44, start + 48)
    exports += struct.pack("<IIH", start + 50 + len(name), start + 50, 0) + name + target
    dos = struct.pack("<2s58xI", b"MZ", 64)
    coff = struct.pack("<4sHH12xHH", b"PE", 0x8664, 1, 240, 0x2022)
    layout = struct.pack("<H22xQII8xH6xII4xHH", 0x20B, 0x180000000, start, size, 6, 2 * start, size, 3, 0x140)
    tables = struct.pack("<36xIII120x", 16, start, len(exports))
    section = struct.pack("<8s4I12xI", b".edata", size, start, size, size, 0x40000040)
    return (dos + coff + layout + tables + section).ljust(size, b"\0") + exports.ljust(size, b"\0")
