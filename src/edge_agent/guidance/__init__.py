"""What helps a small model: small hooks on the loop's cycle, one a file, each with a switch in `Guidance`."""

from .guide import Guide
from .job import Job
from .switches import LEVELS, PROTOCOLS, Guidance, choose_protocol

__all__ = ["LEVELS", "PROTOCOLS", "Guidance", "Guide", "Job", "choose_protocol"]
