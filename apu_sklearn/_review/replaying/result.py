"""What a replay found: plain data, a few sentences and a plot."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from ..._linear.held_out import Z95, Estimate
from ..._utils.figures import COLORS, pyplot
from ..._utils.findings import Finding
from ..._utils.types import Array, Table
from ..report.sentences import caveat, count
from .closes import MODEL, RANDOM, TREES

_NAMES = {TREES: "Boosted trees on the same features", RANDOM: "Random picks"}
# The most periods whose names fit under the plot.
_LABELS = 8


def difference(by_period: Array, variance: float) -> Estimate:
    """Return a rival's hits less the model's, from that difference in each period (n_periods,).

    Luck in the single hits gives the `variance`, which is the number of hits that only one of the
    two has (McNemar's). Periods differ beyond that, so Student's interval is taken if it is wider.
    """
    margin, n = Z95 * np.sqrt(variance), len(by_period)
    if n > 2:
        margin = max(margin, stats.t.ppf(0.975, n - 1) * np.sqrt(n) * by_period.std(ddof=1))
    total = float(by_period.sum())
    return Estimate(total, total - float(margin), total + float(margin))


def _against_the_model(name: str, hits: float, gap: Estimate) -> str:
    said = f"{_NAMES.get(name, repr(name))}: {count(hits, 'hit')}, "
    if gap.low <= 0 <= gap.high:
        return said + f"no clear difference from the model ({gap.low:+,.0f} to {gap.high:+,.0f})"
    ends, side = sorted(np.abs([gap.low, gap.high])), "more" if gap.value > 0 else "fewer"
    return (
        said + f"{count(abs(gap.value))} {side} than the model ({ends[0]:,.0f} to {ends[1]:,.0f})"
    )


@dataclass(frozen=True, eq=False, repr=False)
class Replay:
    """The result of `replay`. It prints as a few sentences."""

    #: A row for each period and ranking, in X's library.
    table: Table
    #: For each rival, its hits less the model's over all the periods.
    differences: dict[str, Estimate]
    #: A row for each period: the confirmations `foretold` at its close, with their `low` and
    #: `high`, and those that `came`.
    confirmations: Table
    budget: int
    findings: list[Finding]

    def _by_ranking(self, column: str) -> dict[str, Array]:
        names, values = np.asarray(self.table["ranking"]), np.asarray(self.table[column], float)
        return {name: values[names == name] for name in dict.fromkeys(names.tolist())}

    def __str__(self) -> str:
        hits, values = self._by_ranking("hits"), self._by_ranking("value")
        periods = np.asarray(self.confirmations["period"]).tolist()
        possible = self._by_ranking("hits_possible")[MODEL].sum()

        def worth(name: str) -> str:
            return "." if np.isnan(total := values[name].sum()) else f", worth {total:,.0f}."

        foretold, low, high, came = (
            np.asarray(self.confirmations[name]) for name in ("foretold", "low", "high", "came")
        )
        n_held = ((low <= came) & (came <= high)).sum()
        return "\n".join(
            [
                f"With {count(self.budget, 'review')} in each of {count(len(periods), 'period')} "
                f"({periods[0]} to {periods[-1]}), the model would have had "
                f"{count(hits[MODEL].sum(), 'hit')} of {count(possible)} possible{worth(MODEL)}",
                *(
                    f"- {_against_the_model(name, hits[name].sum(), gap)}{worth(name)}"
                    for name, gap in self.differences.items()
                ),
                f"It foretold {count(foretold.sum(), 'more confirmation')} by now, and "
                f"{count(came.sum())} came. Its range held in {n_held} of {len(periods)}.",
                "The ranges are 95% intervals. A hit is a row that has since been confirmed or "
                "found by a review, so hits undercount the cases. Old verdicts favour the ranking "
                "that picked them, and a score of your own must be as it stood then.",
                *map(caveat, self.findings),
            ]
        )

    __repr__ = __str__

    def plot(self, ax: Any = None) -> Any:
        """Draw each ranking's hits in each period, on new or given axes, and return the axes."""
        ax = pyplot().subplots(layout="constrained")[1] if ax is None else ax
        periods = list(map(str, np.asarray(self.confirmations["period"]).tolist()))
        styles = {MODEL: (COLORS[0], "o-"), TREES: (COLORS[1], "s--"), RANDOM: ("grey", ":")}
        for k, (name, hits) in enumerate(self._by_ranking("hits").items()):
            color, line = styles.get(name, (COLORS[2], f"{'^vD*'[k % 4]}-."))
            # The user's names stay text, and are not read as formulas.
            ax.plot(hits, line, color=color, label=name.replace("$", r"\$").lstrip("_"))
        shown = range(0, len(periods), -(-len(periods) // _LABELS))
        ax.set_xticks(shown, [periods[k] for k in shown], rotation=30, ha="right", parse_math=False)
        ax.set(ylabel=f"hits in {self.budget:,} reviews", ylim=(0, None))
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)
        return ax
