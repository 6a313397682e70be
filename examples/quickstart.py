"""Find handwritten 1s, 3s and 9s, though the only confirmed positives are 5s and 7s."""

from apu_sklearn import AutoAPUClassifier, PUClassifier
from apu_sklearn.datasets import load_digits_shift

task = load_digits_shift(random_state=0)

ours = AutoAPUClassifier(prior_tr=task.prior_tr, prior_te=task.prior_te, random_state=0)
ours.fit(task.P, task.U_tr, task.U_te)
ordinary = PUClassifier(prior=task.prior_tr, random_state=0).fit(task.P, task.U_tr)

print("Positives: 5 and 7 in the source; 1, 3 and 9 in the target. Negatives: the even digits.")
print(f"Error on {len(task.y_test)} new target images:")
print(f"  AutoAPUClassifier     {1 - ours.score(task.X_test, task.y_test):6.1%}")
print(f"  ordinary PU learning  {1 - ordinary.score(task.X_test, task.y_test):6.1%}")
