"""The classes that the user knows for some unlabeled rows."""

from typing import Any

import numpy as np

from .._utils.named import Named
from .._utils.typing import Array
from .tables import is_gap, tidy

UNKNOWN = -1
#: The argument that labels each set.
LABEL_ARGUMENTS = {"U_tr": "y_tr", "U_te": "y_te"}
_WORDS = {
    "1": 1,
    "1.0": 1,
    "true": 1,
    "yes": 1,
    "0": 0,
    "0.0": 0,
    "false": 0,
    "no": 0,
    "-1": UNKNOWN,
    "-1.0": UNKNOWN,
    "": UNKNOWN,
}


def check_labels(values: Any, argument: str, name: str, n: int) -> Array:
    """Return 1, 0 or `UNKNOWN` for each of the n rows of the table `name`."""
    cells = np.asarray(values)
    cells = cells if cells.dtype.kind in "biuf" else np.asarray(values, dtype=object)
    wanted = f"one value for each of the {n} rows of {name}: 1, 0, or -1, NaN or None if unknown"
    if cells.shape not in ((n,), (n, 1)):
        raise ValueError(f"{argument} has shape {cells.shape}, but must hold {wanted}.")
    if np.ma.isMaskedArray(values):
        cells = np.where(values.mask, UNKNOWN, cells)
    distinct, codes = cells.ravel(), np.arange(n)
    if cells.dtype != object:
        distinct, codes = np.unique(distinct, return_inverse=True)
    labels = [UNKNOWN if is_gap(v) else _WORDS.get(tidy(str(v))) for v in distinct.tolist()]
    if None in labels:
        bad = distinct.tolist()[labels.index(None)]
        raise ValueError(f"{argument} holds {bad!r}, but must hold {wanted}.")
    return np.array(labels, np.int8)[codes]


def merge_labels(
    rows: Named[Array], marked: dict[str, Array], y_tr: Any, y_te: Any
) -> dict[str, Array]:
    """Return each set's labels, from the arguments or else from the marks on its set names."""
    labels = dict(marked)
    for name, values in (("U_tr", y_tr), ("U_te", y_te)):
        if values is None:
            continue
        if name not in rows.names or name in marked:
            fault = (
                "the set names carry its labels already"
                if name in marked
                else "that set is missing"
            )
            raise ValueError(f"{LABEL_ARGUMENTS[name]} labels {name}, but {fault}. Leave it out.")
        labels[name] = check_labels(values, LABEL_ARGUMENTS[name], name, len(rows[name]))
    return {name: found for name, found in labels.items() if (found != UNKNOWN).any()}
