"""What all plots share: their colours, and matplotlib itself."""

from typing import Any

# Okabe and Ito's colour-blind-safe palette. Markers and dashes tell the sets apart too.
COLORS = ("#D55E00", "#0072B2", "#009E73")


def pyplot() -> Any:
    """Import matplotlib only when it is needed."""
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError(
            "Plotting needs matplotlib. Install the plot extra of apu_sklearn: in its folder, run "
            'pip install ".[plot]".'
        ) from error
    return plt
