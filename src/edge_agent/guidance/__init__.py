"""What helps a small model: one part a file, each with a switch in `Guidance`."""

from .guide import Guide, Job
from .switches import LEVELS, PROTOCOLS, Guidance, choose_protocol

__all__ = ["LEVELS", "PROTOCOLS", "Guidance", "Guide", "Job", "choose_protocol"]
