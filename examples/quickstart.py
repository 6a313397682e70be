"""Find handwritten digits from some confirmed ones, as the positive digits change.

The images come with scikit-learn. No model sees a label of the target.
"""

import matplotlib.pyplot as plt

import apu_sklearn as apu

SOURCE, NEGATIVES = (0, 1, 2), (6, 7, 8, 9)
TARGETS = [(0, 1, 2), (2, 3, 4), (3, 4, 5)]
PRIORS = {"prior_tr": 0.4, "prior_te": 0.5}  # the shares of positives in U_tr and U_te
QUICK = {"kernel": "rbf", "n_components": 200, "cv": 3, "random_state": 0}

ordinary = apu.PUClassifier(prior=PRIORS["prior_tr"], **QUICK)
models = {
    "ordinary PU": ordinary,
    "PURR": apu.PURRClassifier(**PRIORS, **QUICK),
    "wUU": apu.PU2wUUClassifier(**PRIORS, **QUICK),
    "aPNU": apu.PU2aPNUClassifier(**PRIORS, **QUICK),
    "blend, no priors": apu.AutoAPUClassifier(random_state=0),
}
errors = {name: [] for name in models}

print(f"Error on new images, in %. P holds the digits {SOURCE}.")
print("target's positives", *(f"{name:>5}" for name in models), sep="  ")
for target in TARGETS:
    task = apu.datasets.load_digits_shift(
        source_positives=SOURCE,
        target_positives=target,
        negatives=NEGATIVES,
        **PRIORS,
        random_state=0,
    )
    for name, model in models.items():
        if model is ordinary:
            model.fit(task.P, task.U_tr)
        else:
            model.fit(task.P, task.U_tr, task.U_te)
        errors[name].append(100 * (model.predict(task.X_test) != task.y_test).mean())
    cells = [f"{errors[name][-1]:{max(len(name), 5)}.0f}" for name in models]
    print(f"{target!s:18}", *cells, sep="  ")

figure, ax = plt.subplots(layout="constrained")
for name, marker in zip(models, "xos^D", strict=True):
    ax.plot([str(target) for target in TARGETS], errors[name], marker=marker, label=name)
ax.set(xlabel=f"the target's positive digits; the source's are {SOURCE}", ylabel="error, %")
ax.set_ylim(bottom=0)
ax.legend()
figure.savefig("digits_shift.png")
print("The plot is in digits_shift.png")
