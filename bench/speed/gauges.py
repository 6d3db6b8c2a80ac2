"""What Linux says of a process, and the statistics of a sample."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Gauges:
    pid: int

    @property
    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        user, system = fields[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    @property
    def resident_mb(self) -> float:
        return self._megabytes("VmRSS")

    @property
    def peak_mb(self) -> float:
        return self._megabytes("VmHWM")

    def _megabytes(self, name: str) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition(f"{name}:")[2].split()[0]) * 1024 / 1e6


def percentile(sample: Iterable[float], percent: int) -> float:
    """By nearest rank, so it is always a value that was measured."""
    ordered = sorted(sample)
    return ordered[math.ceil(len(ordered) * percent / 100) - 1]


def median(sample: Iterable[float]) -> float:
    return percentile(sample, 50)
