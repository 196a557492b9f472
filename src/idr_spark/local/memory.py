"""How much memory this process may use."""

import os
import resource
from collections.abc import Iterator
from pathlib import Path

OWN_GROUPS = Path("/proc/self/cgroup")
LIMIT_FILES = {"": "/sys/fs/cgroup{}/memory.max", "memory": "/sys/fs/cgroup/memory{}/memory.limit_in_bytes"}


def memory_bytes() -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    # These count addresses, of which Java reserves as many again beside its heap.
    ulimits = (resource.getrlimit(kind)[0] // 2 for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min(limit for limit in (physical, *ulimits, *_group_limits()) if limit > 0)


def _group_limits() -> Iterator[int]:
    """Of a container, a systemd unit or a batch job."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        for level in (Path(group), *Path(group).parents) if controller in LIMIT_FILES else ():
            file = Path(LIMIT_FILES[controller].format(level))
            if file.exists() and (limit := file.read_text().strip()).isdigit():
                yield int(limit)
