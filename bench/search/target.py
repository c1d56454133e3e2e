"""What gpuherd aims for. A target that is missed is reported, and fails nothing."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    claim: str
    met: bool
    found: str

    def __str__(self) -> str:
        return f"{'met' if self.met else 'NOT MET':<9}{self.claim}: {self.found}"
