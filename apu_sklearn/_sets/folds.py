"""Which rows each of several fits trains on: folds, nested folds and hold-outs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .._utils.blocks import normalised
from .._utils.named import Named
from .._utils.typing import Array, Table
from .groups import scramble
from .sets import Pair, Sample, Samples
from .tables import take

#: Choices are made on at most this many rows of each set, the tuning sample.
TUNING_ROWS = 8000


def _group_places(sets: Samples) -> Named[Array] | None:
    """Shuffle the groups, each within the first set that has it, and give each row their place."""
    groups = {name: sample.groups for name, sample in sets.items() if sample.groups is not None}
    if len(groups) < len(sets.names):
        return None
    places, count = np.full(max(found.max() for found in groups.values()) + 1, -1), 0
    for found in groups.values():
        new = np.unique(found[places[found] < 0])
        order = np.argsort(scramble(new.astype(np.uint64) + np.uint64(sets.seed << 32)))
        places[new[order]] = count + np.arange(len(new))
        count += len(new)
    return Named(**groups).map(places.take)


def _stated_places(sets: Samples, n_folds: int) -> Named[Array] | None:
    """Return the user's folds, merged into `n_folds`, if there are as many and each can learn."""
    stated = {name: s.folds % n_folds for name, s in sets.items() if s.folds is not None}
    if len(stated) < len(sets.names):
        return None
    counts = np.array([np.bincount(folds, minlength=n_folds) for folds in stated.values()])
    is_usable = counts.any(axis=0).all() and ((counts > 0).sum(axis=1) > 1).all()
    return Named(**stated) if is_usable else None


@dataclass(frozen=True, eq=False)
class Folds:
    """Samples, with a mask of shape (n_folds, n_rows) for each that marks the training rows."""

    sets: Samples
    masks: Named[Array]

    @classmethod
    def split(cls, sets: Samples, n_folds: int) -> "Folds":
        """Leave each row out of one fold, the user's or a shuffled one, with all its group."""
        n_folds = min(n_folds, max(sets.sizes))
        places = (
            _stated_places(sets, n_folds)
            or _group_places(sets)
            or sets.sizes.map(lambda n: sets.rng(0).permutation(n))
        )
        return cls(sets, places.map(lambda place: place % n_folds != np.arange(n_folds)[:, None]))

    @classmethod
    def hold_out(cls, sets: Samples) -> "Folds":
        """Leave out a quarter of a small set, and 1,000 to 5,000 rows of a large one.

        If the user gave folds, leave out the first.
        """
        stated = Named(**{name: s.folds for name, s in sets.items() if s.folds is not None})
        if stated.names == sets.names and all(f.min() == 0 < f.max() for f in stated):
            return cls(sets, stated.map(lambda folds: folds[None] > 0))

        def mask(n: int) -> Array:
            size = min(max(n // 4, 1), int(np.clip(n / 20, 1000, 5000)))
            kept = np.ones((1, n), bool)
            kept[0, sets.rng(4).choice(n, size, replace=False)] = False
            return kept

        if (places := _group_places(sets)) is None:
            return cls(sets, sets.sizes.map(mask))
        # Groups may span the sets, so all lose the share that suits the smallest.
        step = max(round(1 / (1 - mask(min(sets.sizes)).mean())), 2)
        return cls(sets, places.map(lambda place: place[None] % step != 0))

    @classmethod
    def whole(cls, sets: Samples) -> "Folds":
        """Train once, on everything."""
        return cls(sets, sets.sizes.map(lambda n: np.ones((1, n), bool)))

    def __len__(self) -> int:
        return len(next(iter(self.masks)))

    @property
    def is_whole(self) -> bool:
        """Whether no row is left out."""
        return all(mask.all() for mask in self.masks)

    def subset(self, folds: Array | list[int]) -> "Folds":
        """Return some of the folds."""
        return Folds(self.sets, self.masks.map(lambda mask: mask[folds]))

    def on(self, subsample: Samples) -> "Folds":
        """Return the same folds on some of the rows."""
        return Folds(subsample, subsample.map(Sample.part_of, self.masks))

    def pair(self, first: str, second: str) -> "Folds":
        """Return the same folds on two of the sets."""
        pair = Pair.of(self.sets[first], self.sets[second], self.sets.seed)
        return Folds(pair, self.masks.pick(first, second))

    def within(self, outer: "Folds") -> "Folds":
        """Nest these folds in each outer one: the result's order is (outer, inner)."""
        masks = self.masks.map(lambda m, o: (o[:, None] & m).reshape(-1, m.shape[1]), outer.masks)
        return Folds(self.sets, masks)

    def left_out(self) -> Samples:
        """Return the rows that no fold trains on."""
        return self.sets.take(self.masks.map(lambda mask: np.flatnonzero(~mask.any(axis=0))))

    def weights(self, negative_weights: Array | None = None) -> Named[Array]:
        """Return each fold's row weights. `negative_weights` makes U_tr stand for the negatives."""
        weights = self.masks.map(np.multiply, self.sets.weights).map(normalised)
        if negative_weights is not None:
            weights = weights.updated(U_tr=weights.U_tr * negative_weights)
        return weights

    def out_of_fold(self, name: str, scores: Array) -> Array:
        """Pick for each row of a set the score of the fold that left it out."""
        return np.where(self.masks[name], 0, scores).sum(axis=0)

    def score_left_out(self, name: str, models: Sequence[Callable[[Table], Array]]) -> Array:
        """Score with each fold's model the rows that it left out; the other entries are 0."""
        scores = np.zeros(self.masks[name].shape)
        for k, (model, trained) in enumerate(zip(models, self.masks[name], strict=True)):
            if not trained.all():
                scores[k, ~trained] = model(take(self.sets[name].X, np.flatnonzero(~trained)))
        return scores

    def held_out_scores(self, models: Sequence[Callable[[Table], Array]]) -> Named[Array]:
        """Score each row of each set by the model of the fold that left it out."""
        return self.sets.map_names(lambda name: self.score_left_out(name, models).sum(axis=0))
