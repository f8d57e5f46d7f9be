"""Resource limits on Linux."""

import resource
from pathlib import Path


def lower_limit(limit: int, value: int) -> None:
    _, ceiling = resource.getrlimit(limit)
    if ceiling != resource.RLIM_INFINITY:
        value = min(value, ceiling)
    resource.setrlimit(limit, (value, value))


def limit_memory(memory_mb: int) -> None:
    """On top of what Python and the assignment's libraries already take."""
    pages = int(Path("/proc/self/statm").read_bytes().split()[0])
    lower_limit(resource.RLIMIT_AS, pages * resource.getpagesize() + (memory_mb << 20))
