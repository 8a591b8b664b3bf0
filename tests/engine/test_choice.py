"""Which screen a job gets, and what happens where the compiled one cannot run."""

import errno
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial import KDTree

import knncli
from knncli.engine.compiled import native
from knncli.engine.compiled.tree_screen import TreeScreen
from knncli.engine.screening import screens
from knncli.engine.screening.block_screen import BlockScreen

POINTS = np.random.default_rng(0).normal(size=(30_000, 3))
QUERIES = POINTS[:12_000] + 0.5
WARNING = "The compiled search cannot run here"


@pytest.fixture(autouse=True)
def new_process(monkeypatch):
    monkeypatch.setattr(screens, "start_up", screens.StartUp())


@pytest.fixture
def screen_for(monkeypatch):
    """Runs a job, and gives the kind of screen that it began with."""
    chosen, get = [], screens.Screens.get

    def spy(*arguments, **options):
        chosen.append(get(*arguments, **options))
        return chosen[-1]

    def screen_for(model, queries):
        chosen.clear()
        model.kneighbors(QUERIES[:queries])
        return type(chosen[0])

    monkeypatch.setattr(screens.Screens, "get", spy)
    return screen_for


def fitted(rows=30_000, **options):
    return knncli.KNN(**{"k": 3, "scale": "none", "threads": 1, **options}).fit(POINTS[:rows])


def index_of(model):
    return model.searcher.index


def break_kernel(monkeypatch, name, error):
    """As if that kernel alone were still to compile, and raised the error."""
    call = native.call

    def broken(kernel, *arguments, **options):
        if kernel == name:
            raise error
        call(kernel, *arguments, **options)

    monkeypatch.setattr(native, "call", broken)


def assert_exact(model):
    found = model.kneighbors(QUERIES)[1]
    np.testing.assert_array_equal(found, KDTree(POINTS).query(QUERIES, 3)[1])


@pytest.mark.parametrize(
    ("rows", "queries", "options", "screen"),
    [
        (500, 500, {}, BlockScreen),
        (30_000, 10, {}, BlockScreen),
        (30_000, 9000, {}, TreeScreen),
        (30_000, 9000, {"metric": "manhattan"}, TreeScreen),
        (30_000, 2500, {"metric": "minkowski", "p": 1.5}, TreeScreen),
        (30_000, 200, {"k": 2500}, TreeScreen),
    ],
)
def test_only_a_large_job_that_the_kernels_suit_is_compiled(
    screen_for, rows, queries, options, screen
):
    assert screen_for(fitted(rows, **options), queries) is screen


def test_modest_jobs_repay_the_start_up_between_them(screen_for):
    chosen = [screen_for(fitted(), 2000) for _ in range(6)]
    assert chosen[0] is BlockScreen and chosen[-2:] == [TreeScreen, TreeScreen]


def test_small_batches_for_one_model_add_up_to_a_large_job(screen_for):
    model = fitted()
    chosen = [screen_for(model, 1000) for _ in range(10)]
    assert chosen[0] is BlockScreen and chosen[-1] is TreeScreen


def test_after_a_large_job_a_modest_one_is_compiled_and_a_small_one_is_not(screen_for):
    screen_for(fitted(), 9000)
    assert screen_for(fitted(), 2000) is TreeScreen
    assert screen_for(fitted(500), 500) is BlockScreen


@pytest.mark.parametrize(
    "kernel", ["build.split_nodes", "build.fill_leaves", "walk.find_homes", "walk.walker"]
)
def test_any_kernel_that_fails_costs_one_warning_and_no_answer(monkeypatch, warned, kernel):
    break_kernel(monkeypatch, kernel, AttributeError("moved"))
    assert_exact(fitted(threads=2))
    assert_exact(fitted(threads=2))
    assert warned().count(WARNING) == 1


def test_jobs_side_by_side_with_no_executable_memory_share_one_warning(monkeypatch, warned):
    def forbidden():
        raise OSError(errno.EPERM, "cannot allocate executable memory")

    monkeypatch.setattr(native, "_loaded", {})
    monkeypatch.setattr("llvmlite.binding.check_jit_execution", forbidden)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(assert_exact, [fitted(), fitted()]))
    assert warned().count(WARNING) == 1 and "executable memory" in warned()


@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_lack_of_memory_and_ctrl_c_still_stop_the_job(monkeypatch, warned, error):
    break_kernel(monkeypatch, "walk.walker", error())
    with pytest.raises(error):
        fitted().kneighbors(QUERIES)
    assert not warned()


def test_a_job_that_insists_on_the_compiled_screen_sees_its_error(monkeypatch):
    break_kernel(monkeypatch, "walk.walker", AttributeError("moved"))
    model = fitted(500)
    index_of(model).strategy = "compiled"
    with pytest.raises(AttributeError, match="moved"):
        model.kneighbors(QUERIES[:1])


def test_rows_that_differ_in_no_projected_column_all_tie():
    model = fitted(500)
    index = index_of(model)
    index.strategy, index.metric.weights[:] = "compiled", 0
    assert model.kneighbors(QUERIES[:2])[1].tolist() == [[0, 1, 2]] * 2


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_rows_whose_every_feature_is_constant_all_tie(scale):
    model = knncli.KNN(k=3, scale=scale).fit(np.ones((3000, 4)))
    index_of(model).strategy = "compiled"
    assert model.kneighbors(np.ones((2, 4)))[1].tolist() == [[0, 1, 2]] * 2
