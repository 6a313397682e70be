"""Review 60 simulated orders a month, as ReviewClassifier picks them and as plain trees do."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

from apu_sklearn import ReviewClassifier

# Before a month's first verdict, the count is wide and says so. The page lists what still holds.
warnings.filterwarnings("ignore", "The number of cases cannot be told closely")

orders = pd.read_csv(Path(__file__).with_name("orders.csv"))
X = orders[["amount", "account_days", "channel", "country"]]
tidy = pd.get_dummies(X.assign(channel=X.channel.str.strip().str.lower()))
fraud = orders.fraud.to_numpy()  # stands in for the analysts
ours, theirs = np.full((2, len(orders)), np.nan)  # each team's verdicts

print("month    frauds  found  by trees  estimated frauds")
for month in ["2026-04", "2026-05", "2026-06"]:
    now, n = (orders.month == month).to_numpy(), (orders.month <= month).sum()
    confirmed = (orders.confirmed == 1).to_numpy() & (orders.month < month).to_numpy()
    desk = ReviewClassifier(random_state=0)
    desk.fit(X[:n], confirmed[:n], periods=orders.month[:n], verdicts=ours[:n])
    for _ in range(3):
        rows = desk.queue(20).row
        ours[rows] = fraud[rows]
        desk.update(ours[:n])

        known = (orders.month < month).to_numpy() | ~np.isnan(theirs)
        trees = HistGradientBoostingClassifier(random_state=0)
        trees.fit(tidy[known], (confirmed | (theirs == 1))[known])
        waiting = np.flatnonzero(now & np.isnan(theirs))
        rows = waiting[np.argsort(-trees.decision_function(tidy.iloc[waiting]))[:20]]
        theirs[rows] = fraud[rows]
    cases = desk.cases_
    print(
        f"{month}  {fraud[now].sum():6}  {np.nansum(ours[now]):5.0f}  {np.nansum(theirs[now]):8.0f}"
        f"  {cases.value:.0f} ({cases.low:.0f} to {cases.high:.0f})"
    )

desk.report().to_html("report.html")
print("June's page is in report.html")
