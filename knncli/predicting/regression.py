"""Fits the curves of `--adjust`: those that best make up for what a row's neighbors miss.

It is a ridge regression in which each feature's slope, bends and offsets have a strength of their
own. The strengths maximize the evidence, by MacKay's updates, so no folds are spent on them.
"""

from dataclasses import dataclass

import numpy as np

from knncli.engine.arrays import Floats, Ints, Mask
from knncli.engine.workers import interruptible
from knncli.features.fitting.curves import Curve
from knncli.features.fitting.regressors import Kind, Prior, Regressors, Sparse, sparse_rows
from knncli.features.layout import Layout

# The curves describe a row's surroundings, so they do not depend on how many neighbors vote.
NEIGHBORS = 16
UPDATES = 4
# What is usual for the kind steadies each variance, with the weight of this many parameters.
POOLING = 4
# By kind: the variance that parameters start with, as a share of the noise's.
FIRST_VARIANCES = np.array([0.5, 0.005, 0.1])
# By kind: a feature's parameters stay if they explain this many noise variances for each degree of
# freedom that they use. That leaves a straight line where the data support no more.
LEAST_SIGNAL = np.array([0, 1.5, 0.5])
# The same, for a feature to count as needed.
CLEAR_SIGNAL = 4


@dataclass(frozen=True)
class Basis:
    """The regressors of all terms, side by side. Here, owners count among all features."""

    layout: Layout
    regressors: list[Regressors]
    owners: Ints
    prior: Prior

    @classmethod
    def of(cls, layout: Layout, cells: Floats, threads: int) -> "Basis":
        from scipy import sparse

        terms = layout.terms
        found = [t.feature_class.regressors(t.features, cells[:, t.span], threads) for t in terms]
        priors = [each.prior() for each in found]
        prior = Prior(
            sparse.block_diag([each.factors for each in priors], format="csr"),
            np.concatenate([each.kinds for each in priors]),
            np.concatenate([t.members[p.owners] for t, p in zip(terms, priors, strict=True)]),
        )
        owners = [t.members[each.owners] for t, each in zip(terms, found, strict=True)]
        return cls(layout, found, np.concatenate(owners), prior)

    def design(self, cells: Floats) -> Sparse:
        from scipy import sparse

        pairs = zip(self.regressors, self.layout.terms, strict=True)
        return sparse.hstack([each.design(cells[:, t.span]) for each, t in pairs], format="csr")

    def curves(self, coefficients: Floats) -> list[Curve | None]:
        curves: list[Curve | None] = [None] * len(self.layout.features)
        for each, term in zip(self.regressors, self.layout.terms, strict=True):
            own = coefficients[np.isin(self.owners, term.members)]
            for member, curve in zip(term.members, each.curves(own), strict=False):
                curves[member] = curve
        return curves


@dataclass(frozen=True)
class Fit:
    coefficients: Floats
    needed: Mask  # the features that clearly help


def regress(
    basis: Basis, design: Sparse, targets: Floats, weights: Floats, anchors: Ints, nearest: Ints
) -> Fit:
    """`nearest` has each anchor's neighbors, with -1 for an empty place."""
    votes = np.where(nearest < 0, 0, weights[nearest])
    some = votes.any(axis=1)
    anchors, votes, nearest = anchors[some], votes[some], nearest[some]
    needed = np.zeros(len(basis.layout.features), dtype=bool)
    shares = np.column_stack([np.ones(len(anchors)), -votes / votes.sum(axis=1, keepdims=True)])
    shares *= np.sqrt(weights[anchors] * len(anchors) / (weights[anchors].sum() or 1))[:, None]
    ends = np.column_stack([anchors, np.maximum(nearest, 0)])
    subtract = sparse_rows(shares, ends, len(targets))
    misses = np.einsum("ij,ij->i", shares, targets[ends] - targets[anchors, None])
    factors, kinds, owners = basis.prior
    if not misses.any() or not len(kinds):
        return Fit(np.zeros(len(basis.owners)), needed)

    unit = np.abs(misses).max()
    keys, group = np.unique(owners * len(Kind) + kinds, return_inverse=True)
    parameters, signals = interruptible(
        lambda: _ridge(
            (subtract @ design).toarray() @ factors, misses / unit, group, keys % len(Kind)
        )
    )
    needed[keys[signals > CLEAR_SIGNAL] // len(Kind)] = True
    return Fit(factors @ parameters * unit, needed)


def _ridge(design: Floats, targets: Floats, group: Ints, kinds: Ints) -> tuple[Floats, Floats]:
    """The parameters, and each group's signal. `kinds` are the groups'."""
    rows, columns = design.shape
    products, moments = design.T @ design if rows >= columns else None, targets @ design

    def solve(variances: Floats) -> tuple[Floats, Floats]:
        """The parameters, and the degrees of freedom that each group uses."""
        sizes = np.sqrt(variances)[group]
        if products is None:  # With more columns than rows, the dual is the smaller problem.
            scaled = design * sizes
            spread = np.linalg.inv(scaled @ scaled.T + np.eye(rows)) @ scaled
            found, freedom = targets @ spread, np.einsum("ij,ij->j", scaled, spread)
        else:
            inverse = np.linalg.inv(products * sizes * sizes[:, None] + np.eye(columns))
            found, freedom = inverse @ (sizes * moments), 1 - inverse.diagonal()
        return sizes * found, np.bincount(group, np.maximum(freedom, 0)).astype(float)

    variances = FIRST_VARIANCES[kinds]
    for _ in range(UPDATES):
        parameters, freedom = solve(variances)
        errors = targets - design @ parameters
        noise = max(errors @ errors, 1e-9 * (targets @ targets)) / max(rows - freedom.sum(), 1)
        squares = np.bincount(group, parameters**2) / noise
        usual = np.bincount(kinds, squares) / (np.bincount(kinds, freedom) + 1e-9)
        variances = np.minimum((squares + POOLING * usual[kinds]) / (freedom + POOLING), 1e9 / rows)

    effects = design @ sparse_rows(parameters[:, None], group[:, None], len(kinds))
    signals = np.einsum("ij,ij->j", effects, effects) / noise / (freedom + 1e-9)
    return solve(variances * (signals >= LEAST_SIGNAL[kinds]))[0], signals
