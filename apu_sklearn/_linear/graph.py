"""Kernel features that are smoothed over the graph of nearest neighbours.

With Φ the RBF features of the graph's nodes, and W its symmetric matrix of links with each row
scaled to a sum of 1, ``F ← s·Φ + (1 − s)·W·F`` is repeated from F = Φ. The features of a row x are

    s·Φ(x) + (1 − s)·(the mean of F over the nodes nearest to x)

So rows that a chain of neighbours joins get like features, and a boundary is cheapest where the
rows are sparse. The graph never sees which set a row is in, so held-out scores stay honest.

Saved models name `Graph`, `GraphScore` and their fields.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from .._utils.compute import GRAPH_ROWS
from .._utils.types import Array, Matrix, Named
from .._validation.sets import Samples
from .fitted import FeatureMap, LinearScore

# More links cross more often from one cluster to the next, and fewer let a cluster fall apart.
_NEIGHBOURS = 6
# A small graph has at most one neighbour for this many nodes, or smoothing would blur all of it.
_NODES_PER_NEIGHBOUR = 10
# The share s of a row's own features, and the number of steps, beyond which little changes.
_OWN_SHARE, _STEPS = 0.05, 8
# A group has at most this many nodes, so that a short search always reaches beyond it.
_GROUP_NODES = 10
# Squared distances, in common units, that differ by less than this count as equal.
_TIE = 1e-7
# In more columns than this, a k-d tree is slower than comparing all pairs.
_TREE_WIDTH = 7


@dataclass(frozen=True, eq=False)
class Graph:
    """Distinct training rows (n_nodes, n_coordinates), and the map from a row to coordinates."""

    coordinates: FeatureMap
    nodes: Array
    n_neighbours: int

    def nearest(self, Z: Array, n_spare: int = 0) -> Array:
        """Return embedded rows' nearest nodes, (n_samples, n_neighbours + n_spare) at most.

        A node is not its own neighbour, so training rows are treated as new ones will be.
        """
        n_nodes, width = self.nodes.shape
        # One more coordinate breaks ties by the nodes' order. Rounding would break them by batch.
        nodes = np.c_[self.nodes, np.sqrt(np.linspace(0, _TIE, n_nodes))]
        count = min(self.n_neighbours + n_spare + 1, n_nodes)
        search = NearestNeighbors(algorithm="kd_tree" if width <= _TREE_WIDTH else "brute")
        distances, found = search.fit(nodes).kneighbors(np.c_[Z, np.zeros(len(Z))], count)
        return np.where(distances[:, :1] ** 2 < 2 * _TIE, found[:, 1:], found[:, :-1])

    def neighbour_means(self, X: Matrix, values: Array) -> Array:
        """Average the nodes' `values` over the neighbours of each row of a block of floats."""
        return _averaging(self.nearest(self.coordinates.embed(X)), values) @ values


def _averaging(neighbours: Array, values: Array) -> sparse.csr_matrix:
    """Return the matrix (n_samples, n_nodes) that averages `values` over the `neighbours`."""
    n_rows, count = neighbours.shape
    shares = np.full(neighbours.size, 1 / count, values.dtype)
    starts = count * np.arange(n_rows + 1)
    return sparse.csr_matrix((shares, neighbours.ravel(), starts), (n_rows, len(values)))


@dataclass(frozen=True, eq=False)
class GraphScore(LinearScore):
    """``features(X) @ u + (the mean of v over X's neighbours) + intercept``.

    `coef` holds u, for the landmarks, and then v, for the nodes.
    """

    graph: Graph

    def __call__(self, X: Matrix) -> Array:
        """Score validated rows, block by block."""
        u, v = np.split(self.coef, [-len(self.graph.nodes)])

        def score(block: Matrix) -> Array:
            own = self.features.transform(block, float) @ u
            return own + self.graph.neighbour_means(block, v) + self.intercept

        return self.features.in_blocks(score, X)


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphFeatures(FeatureMap):
    """The smoothed features. A fit needs the nodes' F, and a saved model only ``F @ coef``."""

    rbf: FeatureMap
    graph: Graph
    #: ``(1 − s)·F``, of shape (n_nodes, n_landmarks).
    smoothed: Array

    def transform(self, X: Matrix, dtype: type | None = None) -> Array:
        """Return the features of a block of float rows."""
        own = self.rbf.transform(X, dtype)
        return _OWN_SHARE * own + self.graph.neighbour_means(X, self.smoothed)

    def linear_score(self, coef: Array, intercept: float) -> GraphScore:
        """Return the function ``features(X) @ coef + intercept``."""
        by_node = np.einsum("nl,l->n", self.smoothed, coef)
        return GraphScore(self.rbf, np.r_[_OWN_SHARE * coef, by_node], intercept, self.graph)


def _choose_nodes(Z: Array, groups: Array, rng: np.random.Generator) -> Array:
    """Return the numbers of at most `GRAPH_ROWS` distinct rows, with only a few of each group."""
    rows = rng.permutation(np.unique(Z, axis=0, return_index=True)[1])
    order = np.argsort(groups[rows], kind="stable")
    ranked = groups[rows[order]]
    place_in_group = np.arange(len(rows)) - np.searchsorted(ranked, ranked)
    return rows[np.sort(order[place_in_group < _GROUP_NODES])][:GRAPH_ROWS]


def fit_graph_features(
    sets: Samples, rbf: FeatureMap, coordinates: FeatureMap
) -> tuple[FeatureMap, Named[Array]]:
    """Return the smoothed feature map, and each set's features (n_samples, n_landmarks) under it.

    Here a row's neighbours lie outside its own group, as those of a new row will. With too few
    distinct rows for a graph, the features stay as they are.
    """
    X = sets.floats()
    Z = np.concatenate([coordinates.transform_all(rows, sets.dtype) for rows in X])
    has_groups = all(sample.groups is not None for sample in sets)
    groups = np.concatenate([s.groups for s in sets]) if has_groups else np.arange(len(Z))
    nodes = _choose_nodes(Z, groups, sets.rng(6))
    graph = Graph(coordinates, Z[nodes], min(_NEIGHBOURS, len(nodes) // _NODES_PER_NEIGHBOUR))
    if not graph.n_neighbours:
        return rbf, X.map(rbf.transform)
    found = graph.nearest(Z, _GROUP_NODES * has_groups)
    outside_first = np.argsort(groups[nodes][found] == groups[:, None], axis=1, kind="stable")
    neighbours = np.take_along_axis(found, outside_first[:, : graph.n_neighbours], axis=1)

    own = np.concatenate([rbf.transform_all(rows, sets.dtype) for rows in X])
    F = own[nodes]
    own *= _OWN_SHARE
    means = _averaging(neighbours, F)
    links = means[nodes] + means[nodes].T
    step = (sparse.diags((1 - _OWN_SHARE) / np.ravel(links.sum(axis=1))) @ links).astype(F.dtype)
    restart = own[nodes]
    for _ in range(_STEPS):
        F = step @ F
        F += restart
    F *= 1 - _OWN_SHARE
    own += means @ F
    features = GraphFeatures(**vars(rbf), rbf=rbf, graph=graph, smoothed=F)
    parts = np.split(own, np.cumsum(list(sets.sizes))[:-1])
    return features, Named(**dict(zip(sets.names, parts, strict=True)))
