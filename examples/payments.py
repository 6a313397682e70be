"""Replay a simulated log of payments and review its last week, beside trees with history."""

import numpy as np
import pandas as pd
from history_trees import HistoryTrees

from apu_sklearn import ReviewClassifier, replay
from apu_sklearn.datasets import make_payment_log

ROUNDS, REVIEWS_IN_ROUND, REPLAYED_WEEKS = 3, 20, 2
BUDGET = ROUNDS * REVIEWS_IN_ROUND

log = pd.DataFrame(make_payment_log(random_state=0))
# The simulation also knows the chargebacks that are still to come. A team does not.
log["chargeback"] = log.chargeback.where(log.chargeback <= log.time.max())
X, y = log[["customer", "terminal", "amount", "channel", "category"]], log.chargeback.notna()
dates = {"periods": log.time, "confirmed_at": log.chargeback}
desk = ReviewClassifier(
    period="week", entities=["customer", "terminal"], value="amount", random_state=0
)
rival = HistoryTrees(log)

against = {"trees with history": rival.past_scores(REPLAYED_WEEKS)}
past = replay(desk, X, y, **dates, budget=BUDGET, n_periods=REPLAYED_WEEKS, against=against)
hits = past.table.groupby("ranking")[["hits", "value"]].sum()

# Each team learns from its own verdicts after every round. `fraud` stands in for the analysts.
ours, theirs = (pd.Series(np.nan, log.index) for _ in range(2))
last_week = rival.week.max()
desk.fit(X, y, **dates)
for _ in range(ROUNDS):
    rows = desk.queue(REVIEWS_IN_ROUND).index
    ours[rows] = log.fraud[rows].astype(float)
    desk.update(ours)

    scores = rival.scores(last_week, theirs)
    rows = scores[theirs.isna() & ~y].nlargest(REVIEWS_IN_ROUND).index
    theirs[rows] = log.fraud[rows].astype(float)

print(f"{'':18}  {f'{REPLAYED_WEEKS} weeks replayed':>18}  {'this week':>13}")
print(f"{'':18}  chargebacks  worth  frauds  worth")
for name, ranking, verdicts in [
    ("ReviewClassifier", "model", ours),
    ("trees with history", "trees with history", theirs),
]:
    found = log.amount[verdicts == 1]
    n_hits, worth = hits.loc[ranking]
    print(f"{name:18}  {n_hits:11.0f}  {worth:5.0f}  {len(found):6}  {found.sum():5.0f}")
cases, truth = desk.cases_, log.fraud[rival.week == last_week].sum()
print(
    f"This week has {truth} frauds. "
    f"The estimate is {cases.value:.0f} ({cases.low:.0f} to {cases.high:.0f})."
)
desk.report().to_html("report.html")
print("The page is in report.html")
