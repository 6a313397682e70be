"""The feature maps that a fit may choose among, and the landmarks of their kernels."""

import itertools
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._utils.checks import is_auto
from .._utils.compute import HUGE, dense, join
from .._utils.types import Array, Matrix
from .._validation.folds import TUNING_ROWS
from .._validation.sets import Samples
from .design import (
    MAX_ROTATED,
    Design,
    HeldDesign,
    graph_design,
    held_design,
    linear_design,
    nystroem_axes,
    unrotated_design,
)
from .fitted import Embedding, FeatureMap, NoData
from .kernels import RADIAL, takes_gamma, typical_scales
from .scaling import fit_no_data, fit_principal_axes, fit_ranks, fit_topics, fit_units

# --------------------------------------------------------------------------------------------------
# The training rows that a kernel model keeps.
# --------------------------------------------------------------------------------------------------

_LANDMARKS = 1000
# A request for more bytes than these, which hardly any machine has, is taken for a slip.
_LARGE_MEMORY = 2**38


def _count_landmarks(sets: Samples, n_components: Any) -> int:
    return min(sum(sets.sizes), _LANDMARKS if is_auto(n_components) else int(n_components))


def check_landmark_memory(sets: Samples, kernel: Any, n_components: Any) -> None:
    """Refuse a kernel model that would need an impossible amount of memory."""
    count = 0 if kernel == "linear" else _count_landmarks(sets, n_components)
    tuning_rows = sum(min(n, TUNING_ROWS) for n in sets.sizes)
    # The Gram matrix, its eigenvectors and their workspace; then the sample's features, twice.
    needed = count * (4 * count + 2 * tuning_rows) * sets.dtype.itemsize
    if needed > _LARGE_MEMORY:
        raise ValueError(
            f"n_components={n_components} would need {needed / 1e9:,.0f} GB of memory. Lower "
            "n_components; a few thousand are almost always enough."
        )


def draw_landmarks(sets: Samples, n_components: Any) -> Matrix:
    """Choose rows at random from all the sets, in random order."""
    check_landmark_memory(sets, "rbf", n_components)
    total, count = sum(sets.sizes), _count_landmarks(sets, n_components)
    chosen = np.sort(sets.rng(2).choice(total, count, replace=False))
    starts = np.cumsum([0, *sets.sizes])
    rows = [chosen[(chosen >= a) & (chosen < b)] - a for a, b in itertools.pairwise(starts)]
    landmarks = join([X[r].astype(sets.dtype) for X, r in zip(sets.X, rows, strict=True)])
    return landmarks[sets.rng(3).permutation(count)]


# --------------------------------------------------------------------------------------------------
# The feature maps that a fit may choose among.
# --------------------------------------------------------------------------------------------------

# Multiples of 1 / (typical squared distance). A search starts from the second.
_WIDTHS = (0.5, 1.5, 4.5, 13.5, 40.0, 120.0)
# Ranks are worth a try if common units hide this much of them. A Gaussian hides 0.05, an
# exponential 0.25, and counts that span orders of magnitude 0.6 or more.
_HIDDEN_RANKS = 0.35
# On text, a linear model of the raw words that wins narrowly has usually won by luck.
_RAW_TEXT_HANDICAP = 0.015
# Neighbours are sought in at most this many coordinates. Further components are mostly noise.
_GRAPH_WIDTH = 50
# Smoothed features vary slowly, so more landmarks than this add nothing to them.
_GRAPH_LANDMARKS = 400


@dataclass(frozen=True)
class FeatureCandidate:
    """A feature map, with the kernel's name and gamma as the user is shown them."""

    features: FeatureMap
    kernel: Any
    gamma: float | None = None
    #: For a linear model: the column scaling, which is folded into the coefficients.
    units: Embedding | None = None
    #: By how much its held-out risk must beat the other feature maps'.
    handicap: float = 0.0
    #: Whether it is unlikely to win and costly to try, so that a few penalties must do.
    is_long_shot: bool = False
    #: The number of wider kernels on the grid.
    narrowness: int = 0
    #: For the graph kernel: the coordinates in which a row's neighbours are sought.
    coordinates: FeatureMap | None = None

    def __str__(self) -> str:
        name = getattr(self.kernel, "__name__", self.kernel)
        name = f"{name}" if self.gamma is None else f"{name}(gamma={self.gamma:.3g})"
        embedding = self.features.embedding
        return name if embedding is None or embedding.knots is None else f"{name} on ranks"

    def design(self, tuning_sample: Samples) -> Design:
        """Centre and scale the tuning sample's features, and turn them to their principal axes."""
        if self.units is not None:
            return linear_design(tuning_sample, self.units, self.features.no_data)
        if self.coordinates is not None:
            return graph_design(tuning_sample, self.features, self.coordinates)
        axes = None if self.features.landmarks is None else nystroem_axes(self.features)
        return held_design(tuning_sample, self.features, axes)

    def design_for_one(self, tuning_sample: Samples) -> Design:
        """Return the design that is quickest for a single problem."""
        if self.features.landmarks is None or self.coordinates is not None:
            return self.design(tuning_sample)
        return unrotated_design(tuning_sample, self.features, nystroem_axes(self.features))

    def with_landmarks(self, rows: Matrix) -> "FeatureCandidate":
        """Return the same kernel on other landmark rows. A linear feature map stays as it is."""
        if self.features.landmarks is None or self.features.embedding is None:
            return self
        return replace(self, features=replace(self.features, landmarks=self.features.embed(rows)))

    def sketch(self, sets: Samples, size: int) -> Design:
        """Return a design of about `size` features, which is enough to compare feature maps on."""
        if (landmarks := self.features.landmarks) is not None:
            return replace(
                self, features=replace(self.features, landmarks=landmarks[:size])
            ).design(sets)
        design = self.design(sets)
        return design.leading(size) if isinstance(design, HeldDesign) else design


def default_rbf(landmarks: Array) -> FeatureMap:
    """Return the features ``exp(−2·|x − landmark|² / d²)``, for models that tune no width.

    `landmarks` has the shape (n_landmarks, n_features), and d² is their median squared distance.
    """
    return FeatureMap(None, landmarks, "rbf", 2 / typical_scales(landmarks, "rbf")[0])


def _with_unseen_columns(units: Embedding, tuning_sample: Samples) -> Embedding:
    """Give the typical scale to the words that the tuning sample happens to lack."""
    width = tuning_sample.n_columns
    unseen = np.asarray(tuning_sample.pooled()[0].sum(axis=0)).ravel() == 0
    scale = np.where(unseen, np.median(units.scale), 0.0)
    scale[units.columns] = units.scale
    return Embedding(np.arange(width), np.zeros(width), scale)


def _kernel_path(
    kernel: str, rows: Matrix, embedding: Embedding, no_data: NoData | None
) -> list[FeatureCandidate]:
    """List a kernel's widths on one embedding of the landmark rows, widest first."""
    if kernel == "chi2":
        embedding = Embedding(embedding.columns, 0 * embedding.center, embedding.scale)
    rows = rows if no_data is None else no_data.transform(rows)
    landmarks = embedding.transform(rows)
    typical, nearest = typical_scales(landmarks, kernel)
    # gamma_ is shown in the user's units, which is exact if all columns share one scale.
    shown = typical
    if embedding.components is None and embedding.knots is None:
        shown = typical_scales(dense(rows[:, embedding.columns]).clip(-HUGE, HUGE), kernel)[0]
    return [
        FeatureCandidate(
            FeatureMap(embedding, landmarks, kernel, width / typical, no_data),
            kernel,
            width / shown,
            narrowness=i,
        )
        for i, width in enumerate(_WIDTHS)
        # Any narrower, and a row would hardly see its nearest landmark.
        if i < 3 or width * nearest < 2 * typical
    ]


class Embeddings:
    """The ways to put the columns of some sets on a common footing, each fitted when first used."""

    def __init__(self, sets: Samples) -> None:
        self.sets = sets
        self.units, self.text_like = fit_units(sets)

    @cached_property
    def topics(self) -> Embedding:
        """The leading singular vectors."""
        return fit_topics(self.sets, self.units)

    @cached_property
    def ranks(self) -> tuple[Embedding, float]:
        """The result of `fit_ranks`."""
        return fit_ranks(self.sets, self.units)

    @cached_property
    def no_data(self) -> NoData | None:
        """The result of `fit_no_data`. Words have no such values."""
        return None if self.text_like else fit_no_data(self.sets, self.units)

    def kernel_paths(self, kernel: str, rows: Matrix) -> list[list[FeatureCandidate]]:
        """List a kernel's widths on each embedding of the landmark rows."""
        return [_kernel_path(kernel, rows, e, self.no_data) for e in self.for_kernel(kernel)]

    @cached_property
    def for_graph(self) -> Embedding:
        """The one in which neighbours are sought."""
        if self.text_like or len(self.units.columns) <= _GRAPH_WIDTH:
            return self.for_kernel("rbf")[-1]
        return fit_principal_axes(self.sets, self.units, _GRAPH_WIDTH)

    def graph_path(self, n_components: Any = "auto", gamma: Any = "auto") -> list[FeatureCandidate]:
        """List the graph kernel's widths. A stated `gamma` acts on the user's own columns."""
        rows = draw_landmarks(
            self.sets, _GRAPH_LANDMARKS if is_auto(n_components) else n_components
        )
        if is_auto(gamma):
            path = _kernel_path("rbf", rows, self.for_graph, self.no_data)
        else:
            path = [FeatureCandidate(FeatureMap(None, rows, "rbf", gamma), "rbf", gamma)]
        coordinates = FeatureMap(self.for_graph, no_data=self.no_data)
        return [
            replace(feature_map, kernel="graph", coordinates=coordinates) for feature_map in path
        ]

    def graph_rival(self, n_components: Any = "auto") -> FeatureCandidate:
        """Return the one graph kernel that is tried beside other kernels."""
        # Smoothing widens a kernel, so a narrow one ends up no more flexible than the middle one.
        return replace(self.graph_path(n_components)[2], narrowness=1)

    def for_kernel(self, kernel: str) -> list[Embedding]:
        """Return those that are worth a try under a kernel."""
        if self.text_like or kernel not in RADIAL:
            return [self.topics if kernel in RADIAL else self.units]
        ranks, hidden = self.ranks
        return [self.units, ranks] if hidden > _HIDDEN_RANKS else [self.units]


@dataclass
class FeatureGrid:
    """The feature maps to choose among: a path of kernel widths for each embedding, and others."""

    tuning_sample: Samples
    kernel_paths: list[list[FeatureCandidate]] = field(default_factory=list)
    others: list[FeatureCandidate] = field(default_factory=list)
    #: The graph kernel, where it may take the place of the others.
    graph: FeatureCandidate | None = None

    @property
    def usual(self) -> list[FeatureCandidate]:
        """All but the narrowest kernels."""
        return [feature_map for path in self.kernel_paths for feature_map in path[:3]] + self.others

    @classmethod
    def build(
        cls, sets: Samples, kernel: Any = "auto", gamma: Any = "auto", n_components: Any = "auto"
    ) -> "FeatureGrid":
        """List the feature maps for the estimators' parameters of the same names."""
        sample, named = sets.sample(TUNING_ROWS), "rbf" if is_auto(kernel) else kernel
        if named == "graph":
            path = Embeddings(sample).graph_path(n_components, gamma)
            return cls(sample, [path]) if is_auto(gamma) else cls(sample, [], path)
        landmarks = None if named == "linear" else draw_landmarks(sets, n_components)
        if named in ("chi2", "additive_chi2"):
            landmarks = dense(landmarks)
        if named != "linear" and not (takes_gamma(named) and is_auto(gamma)):
            gamma = float(gamma) if takes_gamma(named) else None
            return cls(
                sample,
                [],
                [FeatureCandidate(FeatureMap(None, landmarks, named, gamma), named, gamma)],
            )

        grid, found = cls(sample), Embeddings(sample)
        if named != "linear":
            grid.kernel_paths = found.kernel_paths(named, landmarks)
        if is_auto(kernel):
            grid.graph = found.graph_rival(n_components)
        if is_auto(kernel) or named == "linear":
            units = found.units
            if found.text_like and sample.is_subsample:
                units = _with_unseen_columns(units, sample)
            linear = FeatureCandidate(FeatureMap(), "linear", units=units)
            if is_auto(kernel) and found.text_like:
                grid.others = _text_feature_maps(found.topics, units)
            elif is_auto(kernel):
                # Rows beyond the limits are clipped in training, but not when the model predicts.
                features = FeatureMap(no_data=found.no_data)
                handicap = _share_clipped(sample, replace(features, embedding=units), units.limit)
                grid.others = [replace(linear, features=features, handicap=handicap)]
            else:
                grid.others = [linear]
        return grid

    @classmethod
    def for_blend(cls, found: Embeddings, n_components: int) -> "FeatureGrid":
        """List the default maps, for models that need not be linear in the user's columns."""
        landmarks, embeddings = draw_landmarks(found.sets, n_components), found.for_kernel("rbf")
        others = [FeatureCandidate(FeatureMap(embeddings[-1], no_data=found.no_data), "linear")]
        if found.text_like:
            others = _text_feature_maps(found.topics, found.units)
        elif len(found.units.columns) > MAX_ROTATED:
            others = []
        return cls(found.sets, found.kernel_paths("rbf", landmarks), others)


def _text_feature_maps(topics: Embedding, units: Embedding) -> list[FeatureCandidate]:
    raw = FeatureCandidate(
        FeatureMap(), "linear", units=units, handicap=_RAW_TEXT_HANDICAP, is_long_shot=True
    )
    return [FeatureCandidate(FeatureMap(topics), "cosine"), raw]


def _share_clipped(sets: Samples, features: FeatureMap, limit: float) -> float:
    """Return half the share of rows with a cell beyond the limit: the error if they are guessed."""
    X, w = sets.sample(500).pooled()
    return float((np.abs(features.embed(X)) >= limit).any(axis=1) @ w) / 2
