"""Screens differ in speed only."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from knncli.engine.compiled.tree_screen import TreeScreen
from knncli.engine.groups import find_groups
from knncli.engine.index import Index
from knncli.engine.metric import Metric
from knncli.engine.neighborhood import joined
from knncli.engine.screening.block_screen import BlockScreen
from knncli.engine.screening.projection import project
from knncli.engine.settle import Request
from knncli.engine.terms import Codes, Numbers

HARDSHIPS = [
    "offset",
    "far apart",
    "outlier",
    "weights",
    "duplicates",
    "constant",
    "grid",
    "correlated",
    "holes",
    "categories",
    "heavy tails",
]
QUERIES = 70


def mixed_metric(p, weights, categorical, fills):
    """For points whose numbers come before their categories."""
    numbers, codes = np.flatnonzero(~categorical), np.flatnonzero(categorical)
    ones = np.ones(len(numbers))
    terms = (Numbers(ones, fills[numbers], ones / 2), numbers), (Codes(np.ones(len(codes))), codes)
    return Metric(p, weights, *zip(*(term for term in terms if len(term[1])), strict=True))


@st.composite
def problems(draw, powers=(1, 2, 2, 1.7, 3, np.inf, 50), sizes=(1, 2, 70, 700, 2500)):
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    rows, columns = draw(st.sampled_from(sizes)), draw(st.sampled_from([1, 2, 5, 13, 40]))
    hardships = draw(st.sets(st.sampled_from(HARDSHIPS), max_size=3))
    points = random.normal(size=(rows + QUERIES, columns))
    weights, categorical, fills = (
        np.ones(columns),
        np.zeros(columns, bool),
        np.full(columns, np.nan),
    )
    if "heavy tails" in hardships:
        points = random.standard_cauchy(points.shape)
    if "correlated" in hardships:
        points = points[:, :2] @ random.normal(size=(min(columns, 2), columns)) + points / 100
    if "grid" in hardships:
        points = np.round(points) / 10
    if "duplicates" in hardships:
        points = points[random.integers(len(points) // 8, size=len(points))]
    if "offset" in hardships:
        points += 1.7e9
    if "far apart" in hardships:
        points[::2] += 1e7
    if "outlier" in hardships:
        points[[0, -1], 0] = 1e30, -1e8
    if "constant" in hardships:
        points[:, -1] = 14.62
    if "weights" in hardships:
        weights = 10.0 ** random.integers(-9, 9, columns)
    if "categories" in hardships:
        categorical[::3] = True
        points[:, categorical] = random.integers(4, size=(len(points), categorical.sum()))
    if "holes" in hardships:
        fills = np.where(categorical, np.nan, points[0])
        holes = random.random(points.shape) < 0.1
        holes[:rows, categorical] = False
        points[holes] = np.nan
    p = float(draw(st.sampled_from(powers)))
    metric = mixed_metric(p, weights, categorical, fills)
    points = points[:, np.argsort(categorical, kind="stable")]
    return metric, points[:rows].copy(), points[rows:].copy()


def search(index, queries, k, own=None):
    near = joined(list(index.search(Request(queries, k, own, beyond=True), lambda near: near)), own)
    return [near.query, near.row, near.distance, near.count]


def all_distances(metric, queries, rows):
    query, row = np.indices((len(queries), len(rows))).reshape(2, -1)
    return metric.between(queries, query, rows, row).reshape(len(queries), -1)


@settings(max_examples=150)
@given(
    problems(),
    st.sampled_from([1, 5, 40, 150]),
    st.integers(1, 3),
    st.sampled_from([1, 33, QUERIES]),
    st.booleans(),
)
def test_both_screens_give_identical_results_for_any_threads_and_batches(
    problem, k, threads, batch, leave_out
):
    metric, rows, queries = problem
    queries = rows[:QUERIES] if leave_out else queries
    own = np.arange(len(queries)) if leave_out else None
    expected = search(Index(metric, rows, 1, "numpy"), queries, k, own)
    compiled, parts = Index(metric, rows, threads, "compiled"), []
    for start in range(0, len(queries), batch):
        part = slice(start, start + batch)
        query, *rest = search(compiled, queries[part], k, own[part] if leave_out else None)
        parts.append([query + start, *rest])
    for found, wanted in zip(zip(*parts, strict=True), expected, strict=True):
        np.testing.assert_array_equal(np.concatenate(found), wanted)


@settings(max_examples=80)
@given(problems(powers=(1, 1.5, 2, 7, np.inf)), st.sampled_from([1, 5, 40]))
def test_a_search_finds_every_row_up_to_the_kth_distance_and_the_next_one(problem, k):
    metric, rows, queries = problem
    queries = queries[~np.isnan(queries).all(axis=1)]
    query, _, distance, count = search(Index(metric, rows, 2, "numpy"), queries, k)
    for at, truth in enumerate(np.sort(all_distances(metric, queries, rows))):
        found = np.repeat(distance[query == at], count[query == at])
        needed = np.searchsorted(truth, truth[min(k, len(truth)) - 1] * (1 + 1e-9), "right") + 1
        assert len(found) >= min(needed, len(truth))
        np.testing.assert_array_equal(found, truth[: len(found)])


@pytest.mark.parametrize("screen_type", [BlockScreen, TreeScreen])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@settings(max_examples=60)
@given(problems(sizes=(70, 700, 2500)))
def test_no_row_that_a_screen_passes_over_is_nearer_than_its_floor(screen_type, dtype, problem):
    metric, rows, queries = problem
    projection = project(metric, rows, dtype)
    if not np.isnan(queries).any():
        projection = projection.rotated(rows)
    points = projection.points(queries, np.arange(len(queries)), 1, queries=True)
    screen = screen_type(projection, rows, np.arange(len(rows)), 1)
    candidates, cutoffs = screen.nearest(points, screen.homes(points), 6, metric)
    distances = all_distances(metric, queries, rows)
    np.put_along_axis(distances, candidates, np.inf, axis=1)
    assert (distances.min(axis=1) >= projection.floors(points, cutoffs)).all()


def plain_metric(columns, p):
    ones = np.ones(columns)
    return mixed_metric(p, ones, ones < 0, ones * np.nan)


@pytest.mark.parametrize("p", [1.0, 2.0])
@pytest.mark.parametrize("columns", [11, 24, 129])
def test_the_sieve_loses_no_neighbor_and_the_floor_is_tight_on_noise(p, columns):
    points = np.random.default_rng(columns).normal(size=(6200, columns))
    points[::50] *= 3  # Some are clipped, and some of their sums wrap around.
    rows, queries = points[:6000], points[6000:]
    projection = project(plain_metric(columns, p), rows, np.float32)
    asked = projection.points(queries, np.arange(200), 1, queries=True)
    screen = TreeScreen(projection, rows, np.arange(6000), 1)
    _, cutoffs = screen.nearest(asked, screen.homes(asked), 10, projection.metric)
    tenth = np.sort(cdist(queries, rows, "minkowski", p=p))[:, 9]
    np.testing.assert_allclose(projection.floors(asked, cutoffs), tenth, rtol=1e-4)


def test_identical_rows_form_one_group_led_by_the_earliest():
    groups = find_groups(np.array([[1, np.nan], [2, 0], [1, np.nan], [0, 2], [2, 0]]), 1)
    assert groups.leaders.tolist() == [0, 1, 3]
    assert groups.leader.tolist() == [0, 1, 0, 3, 1]
    assert groups.size.tolist() == [2, 2, 2, 1, 2]
