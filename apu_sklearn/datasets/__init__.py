"""Tasks with known answers, for examples and for trying the methods out."""

from ._payments import make_payment_log
from ._shift import load_digits_shift, make_positive_shift, make_shift_task

__all__ = ["load_digits_shift", "make_payment_log", "make_positive_shift", "make_shift_task"]
