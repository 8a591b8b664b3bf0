"""The pictures of `--plot`. Importing this needs matplotlib."""

from typing import BinaryIO

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, ScalarFormatter

from knncli.views.text import cell, number

MOST_BARS = 30


def plot_k(table: pd.DataFrame, score: str, baseline: float, method: str) -> Figure:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    ks, values, errors, best = (
        table["k"],
        table[score],
        table["std_error"],
        table[table["best"]].iloc[0],
    )
    axes.fill_between(
        ks, values - errors, values + errors, alpha=0.15, linewidth=0, label="± 1 standard error"
    )
    axes.plot(ks, values, marker=".", label=score)
    axes.plot(
        best["k"],
        best[score],
        "D",
        color="tab:green",
        label=f"best: k = {best['k']}, {number(best[score])}",
    )
    # A baseline far from the curve would flatten it, so it is then only named.
    limits = axes.get_ylim()
    axes.axhline(baseline, color="gray", linestyle="--", label=f"no feature: {number(baseline)}")
    if abs(baseline - best[score]) > 1.5 * (limits[1] - limits[0]):
        axes.set_ylim(limits)
    if ks.max() > 60:
        axes.set_xscale("log")
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="k", ylabel=score, title=f"{score} against k ({method})")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure


def plot_weights(table: pd.DataFrame) -> Figure:
    shown = table[:MOST_BARS]
    figure = Figure(figsize=(7, 1.2 + 0.26 * len(shown)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(range(len(shown)), shown["weight"])
    axes.bar_label(bars, [f"{share:.0%}" for share in shown["share"]], padding=3)
    axes.set_yticks(
        range(len(shown)), [cell(name)[:40] for name in shown["feature"]], parse_math=False
    )
    rest = f" (the largest {len(shown)} of {len(table)})" if len(table) > len(shown) else ""
    axes.set(xlabel="weight", title=f"Feature weights{rest}", ylim=(len(shown) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def save(figure: Figure, stream: BinaryIO, format: str) -> None:
    figure.savefig(stream, format=format, dpi=150)
