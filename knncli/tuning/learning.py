"""Learns feature weights by gradient descent on a smooth stand-in for the vote.

Each anchor row is predicted from its nearest candidates, which count in proportion to
exp(-Σ w δ^p). This is neighborhood components analysis with one weight a feature (for numbers,
metric learning for kernel regression). The candidates depend on the weights, so they are found
anew in each round, and a round may move the weights only so far.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from knncli.engine.arrays import Array, Floats, Ints, unroll
from knncli.engine.workers import row_blocks
from knncli.model.model import Model
from knncli.model.settings import Settings
from knncli.model.training import Rows

import os
T = lambda name, default: float(os.environ.get(name, default))
ROUNDS = int(T("ROUNDS", 6))
CANDIDATES = int(T("CAND", 60))
MOST_ANCHORS = int(T("ANCH", 5000))
# Differences held at once, which limits the anchors of a wide table.
MOST_CELLS = 1 << 26
# The furthest that a round moves a weight's logarithm.
STEP = T("STEP", 1.5)
# Both penalties are in rows' worth of loss, so they fade as the rows grow. The first pulls the
# weights toward each other. The second makes every feature pay for its weight.
EVENNESS = T("EVEN", 0.3)
RENT = T("RENT", 0.1)
# A feature is dropped when its contributions are this small beside the mean feature's.
NEGLIGIBLE = T("NEG", 0.03)


@dataclass(frozen=True)
class _Problem:
    powers: Array  # anchors × candidates × features: δ^p
    prior: Array  # anchors × candidates: the logarithm of each one's row weight
    payoff: Array  # anchors × candidates: 1 for the anchor's class, or the gap between targets
    importance: Array  # of each anchor; they sum to 1
    numeric: bool

    def loss(self, weights: Floats) -> tuple[float, Floats]:
        """The loss, and its gradient in the weights."""
        flat = self.powers.reshape(-1, len(weights))
        logits = self.prior - (flat @ weights.astype(np.float32)).reshape(self.prior.shape)
        logits -= logits.max(axis=1, keepdims=True)
        # The floor keeps denormal numbers, which are slow, out of the products.
        votes = np.exp(np.maximum(logits, -40))
        votes /= votes.sum(axis=1, keepdims=True)
        expected = np.einsum("ij,ij->i", votes, self.payoff).astype(float)
        if self.numeric:
            H = T("HUB", 2)
            # Quadratic for ordinary errors and linear for outliers.
            root = np.sqrt(1 + (expected / H) ** 2)
            losses, slopes = H * H * (root - 1), expected / root
        else:
            e = T("EPS", 0.1)
            losses, slopes = -np.log(expected + e), -1 / (expected + e)
        votes *= expected.astype(np.float32)[:, None] - self.payoff
        votes *= (self.importance * slopes).astype(np.float32)[:, None]
        return float(self.importance @ losses), (votes.ravel() @ flat).astype(float)


def learn_weights(rows: Rows, settings: Settings, seed: int) -> Floats:
    """A weight for each feature, with a mean of 1 among those that are not zero."""
    p = min(settings.power, 2)  # Higher powers have unruly gradients; they get the same stretches.
    smooth = replace(settings, p=p, metric=None, k=None, max_distance=None)
    model = Model(rows.weighted(np.ones(len(rows.features))), smooth)
    metric = model.space.metric
    spreads = np.where(metric.categorical, 1, model.space.deviations / metric.scales)
    varied = (spreads > 0) & np.isfinite(metric.scales)
    if not varied.any():
        return np.ones(len(varied))
    origin = varied.astype(float)
    if settings.scale in ("none", "robust"):  # Equal weights may be far from a fair start here.
        origin[varied] = spreads[varied] ** -p
    weights, order = origin.copy(), rows.spread_out(len(rows))
    random = np.random.default_rng(seed)
    for number in range(ROUNDS):
        active = np.flatnonzero(weights)
        anchors = random.permutation(order)[: min(MOST_ANCHORS, max(MOST_CELLS // CANDIDATES // len(active), 200))]
        problem = _pose(Model(rows.weighted(weights), smooth), anchors, origin[active])
        if problem is None:
            break
        relative = weights[active] / origin[active]
        relative = _solve(problem, relative, spreads[active] ** p * origin[active], calibrate=number == 0)
        if number:
            sizes = relative * spreads[active] ** p * origin[active]
            relative[sizes < NEGLIGIBLE * sizes.sum() / max(len(origin), 10) ] = 0
        weights[active] = relative * origin[active]
    weights = (weights / weights.max()) ** ((1 if math.isinf(settings.power) else settings.power) / p)
    return weights / weights[weights > 0].mean()


def _pose(model: Model, anchors: Ints, origin: Floats) -> _Problem | None:
    """The anchors' candidates under the model's weights, or None if there is nothing to learn."""
    metric, target, weights = model.space.metric, model.target, model.rows.weights
    points = model.own_points(anchors)
    near = model.neighborhood(points, anchors, k=CANDIDATES).answered()
    if not len(near):
        return None
    near = near.unfold(model.index.groups, most=CANDIDATES)
    place = unroll(np.diff(near.starts))[1]
    near, place = near.take(place < CANDIDATES), place[place < CANDIDATES]
    anchors, points = anchors[near.positions], points[near.positions]
    rows = np.zeros((len(near), place.max() + 1), dtype=np.intp)
    prior = np.full(rows.shape, -np.inf, dtype=np.float32)
    rows[near.query, place], prior[near.query, place] = near.row, np.log(weights[near.row])

    powers = np.empty((rows.size, metric.features), dtype=np.float32)
    query, unweighted = np.arange(len(rows)).repeat(rows.shape[1]), replace(metric, weights=origin)
    for part in row_blocks(*powers.shape):
        differences = metric.differences(points[query[part]], model.index.rows[rows.ravel()[part]])
        powers[part] = np.minimum(unweighted.contributions(differences), 1e6).T

    importance = weights[anchors]
    numeric = target.task == "regression"
    if numeric:
        payoff = target.values[rows] - target.values[anchors, None]
        # In units of what the nearest few miss by, so that the penalties mean the same everywhere.
        payoff /= np.sqrt(np.mean(payoff[:, :10].mean(axis=1) ** 2)) or 1
    else:
        payoff = target.values[rows] == target.values[anchors, None]
        if model.settings.balance:
            importance = importance / model.class_weights[target.values[anchors]]
    return _Problem(
        powers.reshape(*rows.shape, -1), prior, payoff.astype(np.float32), importance / importance.sum(), numeric
    )


def _solve(problem: _Problem, weights: Floats, sizes: Floats, *, calibrate: bool) -> Floats:
    """`sizes` says how much each feature varies, and so what a unit of its weight costs."""
    anchors = len(problem.prior)
    if calibrate:
        # The weights' common factor is the width of the kernel.
        typical = float(problem.powers.sum(axis=2).mean()) or 1
        found = minimize_scalar(
            lambda factor: problem.loss(weights * np.exp(factor) / typical)[0],
            bounds=(T("LOW", 1), 6),
            options={"xatol": 0.1},
        )
        weights = weights * np.exp(found.x) / typical
    rent = RENT * sizes / math.sqrt(anchors) ** T("RP", 1)

    def objective(logs: Floats) -> tuple[float, Floats]:
        weights, uneven = np.exp(logs), logs - logs.mean()
        loss, gradient = problem.loss(weights)
        cost = rent @ weights
        penalty = EVENNESS / anchors * (uneven @ uneven) + cost
        slope = (gradient + rent) * weights + 2 * EVENNESS / anchors * uneven
        return 100 * (loss + penalty), 100 * slope

    logs = np.log(weights)
    bounds = np.column_stack([logs - STEP, logs + STEP])
    found = minimize(objective, logs, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 20, "ftol": 1e-5})
    learned: Floats = np.exp(found.x)
    return learned
