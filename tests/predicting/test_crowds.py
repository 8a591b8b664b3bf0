"""Thousands of distinct rows that tie vote from their totals, and give the same answers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knncli import KNN
from knncli.engine import crowds, index

ROWS = 1500


def table(kind, seed):
    """Features, options and queries, which are None for leave-one-out."""
    random = np.random.default_rng(seed)
    numbers = pd.DataFrame(random.random((ROWS, 2)), columns=["a", "b"])

    def words(count, columns):
        return pd.DataFrame(
            random.integers(count, size=(ROWS, len(columns))), columns=list(columns)
        )

    if kind == "rare values":
        return words(ROWS // 3, "ab").astype("category"), {}, None
    if kind == "chebyshev":
        frame = numbers.join(words(9, "cde").astype("category"))
        return frame.mask(random.random(frame.shape) < 0.05), {"metric": "chebyshev"}, None
    if kind == "far":
        return numbers * [1 + seed % 4, 1], {}, numbers[:9].assign(a=999_999_999)
    if kind == "on the border":  # A step of 1 is just one part in 10^9 of these distances.
        frame = numbers.assign(b=words(3, "b")["b"] / 2)
        frame.loc[: 2 * (seed % 2), "b"] = 2
        return frame, {"scale": "none", "p": 1.5}, numbers[:9].assign(b=999_999_999 + seed % 3)
    if kind == "holes":
        frame = numbers.assign(b=words(3, "b")["b"])
        return frame, {}, frame[:9].assign(a=np.nan)
    copies = words(2, "ab").assign(key=random.integers(ROWS // 2, size=ROWS))
    return copies, {"different": "key"}, None


KINDS = "rare values", "chebyshev", "far", "holes", "copies under a rule"


def answers(kind, seed, strategy, classes, **options):
    frame, own, queries = table(kind, seed)
    random = np.random.default_rng(seed + 1)
    frame = frame.assign(w=random.integers(1, 4, ROWS) / 3)
    target = (
        random.choice(list("pqrstuvwxyz")[: 2 + seed % 10], ROWS)
        if classes
        else random.normal(1000, 5, ROWS)
    )
    model = KNN(**own, **options, row_weights="w").fit(frame, target)
    model.searcher.index.strategy = strategy
    asked = slice(150) if queries is None else queries
    return model.predict(asked), model.kneighbors(asked)


@settings(max_examples=70)
@given(
    st.sampled_from([*KINDS, "on the border"]),
    st.integers(0, 100),
    st.booleans(),
    st.fixed_dictionaries(
        {
            "k": st.sampled_from([1, 5, 9]),
            "ties": st.sampled_from(["share", "share", "first"]),
            "neighbor_weights": st.sampled_from(["uniform", "uniform", "distance", "triangular"]),
        }
    ),
)
def test_totals_give_what_listing_every_row_gives(kind, seed, classes, options):
    by_numpy, compiled = (answers(kind, seed, s, classes, **options) for s in ("numpy", "compiled"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "is_markable", lambda _: False)
        listed = answers(kind, seed, "numpy", classes, **options)
    pd.testing.assert_frame_equal(by_numpy[0], compiled[0], check_exact=True)
    pd.testing.assert_frame_equal(by_numpy[0], listed[0], rtol=1e-9, atol=1e-9)
    for found in (by_numpy, compiled):
        np.testing.assert_array_equal(found[1], listed[1])


@pytest.mark.parametrize("kind", KINDS)
def test_a_crowd_is_not_measured_row_by_row(kind, monkeypatch):
    summed, with_crowds = [], crowds.Marking._with_crowds
    monkeypatch.setattr(
        crowds.Marking, "_with_crowds", lambda *given: summed.append(1) or with_crowds(*given)
    )
    answers(kind, 0, "numpy", True)
    assert summed


@pytest.mark.parametrize(
    ("theirs", "others"), [(1e7, 0), (1e-6, 1e9), (5, [1e200]), (5, [1e9, 1e15, 1e21, 1e30])]
)
def test_targets_of_a_very_different_size_cost_a_crowd_no_digits(theirs, others):
    frame = table("rare values", 0)[0].assign(side=["in"] * 600 + ["out"] * 900)
    target = np.append(theirs + min(theirs, 1) * np.sin(np.arange(600)), np.resize(others, 900))
    if np.ndim(others):
        target[600 + len(others) :] = 0
    found = KNN(task="regression").fit(frame, target).predict({"side": "in", "a": "x", "b": "x"})
    expected = [target[:600].mean(), target[:600].std()]
    assert found[["prediction", "spread"]].iloc[0].tolist() == pytest.approx(
        expected, rel=1e-9, abs=0
    )
