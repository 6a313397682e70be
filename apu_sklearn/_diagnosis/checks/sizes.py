"""Sets that are too small to learn from."""

from collections.abc import Iterator

from ..._sets.sets import FEW_ROWS, Sets
from ..._utils.findings import Finding


def check_sizes(sets: Sets) -> Iterator[Finding]:
    """Find too few effective rows."""
    for name, sample in sets.items():
        if (size := sample.effective_size) < FEW_ROWS - 1e-6:
            text = (
                f"{name} has only {len(sample)} rows, so the result is mostly noise. Collect more."
            )
            if len(sample) >= FEW_ROWS:
                is_weights = sample.weights @ sample.weights > 1 / FEW_ROWS
                cause, remedy = (
                    ("sample_weight", "Cap the largest weights")
                    if is_weights
                    else ("its groups or copies", "Collect more distinct rows")
                )
                text = (
                    f"{name} counts as only {size:.0f} row(s) under {cause}, so the result is "
                    f"mostly noise. {remedy}."
                )
            yield Finding("few_rows", text)


def check_negatives(sets: Sets, a: float) -> Iterator[Finding]:
    """Find too few negatives under the prior `a`."""
    # The negatives' effective number is (1 − a)² / (a²/n_P + 1/n_tr), or up to 4 times as many.
    if a and (1 - a) ** 2 < FEW_ROWS / 4 * (a * a * sets.P.unit_variance + sets.U_tr.unit_variance):
        yield Finding(
            "few_negatives",
            f"With a share of {a:.2f} positives, U_tr's negatives are too few to be told from the "
            "sampling noise of P and U_tr. Collect more rows, or a U_tr with more negatives.",
        )
