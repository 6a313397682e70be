"""The risks: scores in, value and gradient out.

For scores g and a loss l, ``S+`` is the mean of l(g) over set S and ``S-`` the mean of l(-g).
``a`` and ``b`` are the shares of positives in U_tr and U_te, and c is the correction.
"""

from ._functions import apnu_risk, pu_risk, purr_risk, wuu_risk

__all__ = ["apnu_risk", "pu_risk", "purr_risk", "wuu_risk"]
