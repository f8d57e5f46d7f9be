"""Resource limits on Linux."""

import resource
from pathlib import Path


def lower_limit(limit: int, value: int) -> None:
    ceiling = resource.getrlimit(limit)[1]
    resource.setrlimit(limit, (value if ceiling == resource.RLIM_INFINITY else min(value, ceiling),) * 2)


def limit_memory(memory_mb: int) -> None:
    """On top of what Python and the assignment's libraries already take."""
    pages = int(Path("/proc/self/statm").read_bytes().split()[0])
    lower_limit(resource.RLIMIT_AS, pages * resource.getpagesize() + (memory_mb << 20))
