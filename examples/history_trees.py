"""The demo's rival: boosted trees on features of history that are written by hand."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

WINDOWS = (1, 4, 12)  # in weeks


def weeks_of(dates: pd.Series, log: pd.DataFrame) -> pd.Series:
    """Number the dates' weeks from the log's first, with NaN for a gap."""
    return (dates - log.time.min().to_period("W").start_time).dt.days // 7


def history_features(log: pd.DataFrame) -> pd.DataFrame:
    """Describe each payment by its customer's and terminal's recent payments and chargebacks.

    A row sees only what was known at the end of its own week, and never its own chargeback.
    """
    week, charged_in = weeks_of(log.time, log), weeks_of(log.chargeback, log)
    parts = []
    for now in week.unique():
        columns = {}
        for window in WINDOWS:
            seen = log.assign(known=charged_in <= now)[week.between(now - window + 1, now)]
            for entity in ("customer", "terminal"):
                own, name = seen.groupby(entity), f"{entity}_{window}"
                rows = columns[f"{name}_rows"] = own.amount.transform("size")
                columns[f"{name}_charged_back"] = (own.known.transform("sum") - seen.known) / rows
                columns[f"{name}_amount"] = seen.amount / own.amount.transform("mean")
        parts.append(pd.DataFrame(columns, index=log.index[week == now]))
    cells = log[["amount", "channel", "category"]]
    return cells.astype({"channel": "category", "category": "category"}).join(pd.concat(parts))


class HistoryTrees:
    """Rank a week's payments by chance times amount, from what was known at its end."""

    def __init__(self, log: pd.DataFrame) -> None:
        self.features = history_features(log)
        self.week, self.charged_in = weeks_of(log.time, log), weeks_of(log.chargeback, log)

    def scores(self, week: int, verdicts: pd.Series | None = None) -> pd.Series:
        """Learn from the earlier weeks and from any verdicts, and score the rows of this one."""
        is_case, is_used = self.charged_in <= week, self.week < week
        if verdicts is not None:
            is_case, is_used = is_case | (verdicts == 1), is_used | verdicts.notna()
        # Small, slow and penalised trees suit few and noisy labels.
        trees = HistGradientBoostingClassifier(
            learning_rate=0.05,
            max_leaf_nodes=8,
            l2_regularization=10,
            max_features=0.3,
            early_stopping=False,
            random_state=0,
        )
        rows = self.features[self.week == week]
        # Small fits gain nothing from threads, and stall with them on a busy machine.
        with threadpool_limits(1):
            trees.fit(self.features[is_used], is_case[is_used])
            return rows.amount * trees.predict_proba(rows)[:, 1]

    def past_scores(self, n_weeks: int) -> pd.Series:
        """Score each of the weeks before the last as it stood then. Other rows get NaN."""
        weeks = np.unique(self.week)[-n_weeks - 1 : -1]
        return pd.concat(map(self.scores, weeks)).reindex(self.week.index)
