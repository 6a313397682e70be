"""What happens when the negatives move, and how often the alarm sounds when they do not."""

from argparse import Namespace

from accuracy import AUTO, METHODS
from common import names_in, parse, print_frame
from fits import Setting, by_task, run

OPEN = {"Auto, no priors": Setting(priors=None)}
SUMMARY = ["warned", "alarm", "tr off", "te off", "tr covered", "te covered"]


def drifting(args: Namespace) -> None:
    """The mix of the negatives changes, or they are new."""
    results = run(args, names_in(args, "drifting", "hopeless"), AUTO)
    print_frame("Drift: error, %", by_task(results, "error"))
    print_frame("Drift: average precision", by_task(results, "AP"), 2)
    estimated = results[results.setting == "Auto, no priors"]
    table = estimated.groupby("task", sort=False)[SUMMARY].mean()
    table.loc["**mean**"] = table.mean()
    print_frame("Drift, no priors: share of draws, and the priors' errors", table, 3)
    for row in estimated[estimated.task.isin(names_in(args, "hopeless"))].itertuples():
        print(f"\n{row.task}, seed {row.seed}: {row.message}")


def uncorrected(args: Namespace) -> None:
    """The paper's methods on the same tasks, with no priors."""
    settings = {name: Setting(name, None) for name in METHODS}
    print_frame(
        "Drift: error, %", by_task(run(args, names_in(args, "drifting"), settings), "error")
    )


def mixes(args: Namespace) -> None:
    """Milder and stronger changes of mix, beside none."""
    results = run(args, names_in(args, "mixes"), OPEN)
    print_frame(
        "Mixes, no priors", results.groupby("task", sort=False)[["error", "warned"]].mean(), 2
    )
    print_frame(
        "The worst error with no warning, %",
        results[~results.warned].groupby("task")[["error"]].max(),
    )


def fixed(args: Namespace) -> None:
    """False alarms, and the priors' intervals."""
    names = [
        name
        for name in names_in(args, "numeric", "field")
        if name not in names_in(args, "drifting")
    ]
    results = run(args, names, AUTO)
    table = (
        results.groupby("setting")[SUMMARY].mean().join(results.groupby("setting").width.median())
    )
    print_frame(
        f"Fixed negatives, {len(names)} tasks: shares of draws; errors; median width", table, 3
    )
    # Only a draw that raised the alarm is handled otherwise than under negative_shift=None.
    costs = [
        row.error
        - run(
            Namespace(**vars(args) | {"seeds": [row.seed]}),
            [row.task],
            {"": AUTO[row.setting]._replace(form="fixed")},
        ).error[0]
        for row in results[results.alarm.astype(bool)].itertuples()
    ]
    print(f"\nHandling drift costs {sum(costs) / len(results):.2f} points of error on average.")
    for row in results[results.warned].itertuples():
        print(f"\n{row.task}, seed {row.seed}, {row.setting}: {row.message}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (drifting, uncorrected, mixes, fixed)}
    options = parse(__doc__, parts)
    for part in options.parts:
        parts[part](options)
