"""What held-out scores say about the target."""

# Models saved by 0.1.0 look for this class here.
from .held_out import Priors

__all__ = ["Priors"]
