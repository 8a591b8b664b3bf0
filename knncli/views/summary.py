"""What was understood, in a line or two. These are plain strings, so Rich need not be imported."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from knncli.cells.table import CellType, ColumnType
from knncli.dataset.training import Dataset
from knncli.engine.arrays import Floats
from knncli.features import Feature
from knncli.settings import Settings
from knncli.views.text import cell, number, percent
from knncli.wording import counted, listed, shortened

_UNITS = {CellType.DATE: (86_400, "days"), CellType.TIME: (60, "min")}
BALANCE = (
    "With --balance, the largest ratio of vote to training share wins, so a rare class can win "
    "with a low confidence."
)


def understood(dataset: Dataset, k: int | None, *, learns: bool = False) -> list[str]:
    """Without `k`, or if it `learns` a distance, the command is about to choose those."""
    rows = dataset.rows
    features = [f for f, weight in zip(rows.features, rows.feature_weights, strict=True) if weight]
    parts = [f"{dataset.name}: {counted(len(rows), 'row')}, {counted(len(features), 'feature')}"]
    if target := dataset.target:
        classes = (
            f", {counted(len(target.classes), 'class', 'classes')}"
            if target.task == "classification"
            else ""
        )
        parts.append(
            f"target {target.name}" + (f" ({target.task}{classes})" if target.task else "")
        )
    if k:
        parts.append(f"k={k}")
    if not learns:
        parts += [dataset.settings.metric_name, scale_name(dataset.settings)]
    kinds: dict[str, list[str]] = {}
    for feature in features:
        name = shortened(feature.name, 30) + (f" ({feature.unit})" if feature.unit else "")
        kinds.setdefault(feature.heading, []).append(name)
    typed = [f"{kind.capitalize()}: {listed(names, 6)}." for kind, names in kinds.items() if kind]
    left_out = {
        "as identifiers": dataset.identifiers,
        "with weight zero": [
            rows.features[at].name for at in np.flatnonzero(rows.feature_weights == 0)
        ],
    }
    notes = [f"Left out {reason}: {listed(names)}." for reason, names in left_out.items() if names]
    if dataset.settings.id:
        notes.append(f"Rows go by {dataset.settings.id}.")
    rule = [BALANCE] * (dataset.settings.balance and dataset.settings.threshold is None)
    return [" · ".join(parts), *(" ".join(line) for line in (typed, notes, rule) if line)]


def filling_lines(report: pd.DataFrame, types: Mapping[str, ColumnType]) -> list[str]:
    """From `Imputer.report`."""
    lines = []
    for name, filled, _, error, baseline, baseline_error in report[report["filled"] > 0].to_numpy():
        lines.append(f"{shortened(name, 40)}: filled {filled:,}.")
        size, unit = _UNITS.get(types[name].cells, (1, types[name].unit))
        if not math.isnan(error):
            measure = "Wrong" if baseline == "mode" else "Error"
            ours, theirs = (
                percent(e) if baseline == "mode" else f"{number(e / size, 3)} {unit}".strip()
                for e in (error, baseline_error)
            )
            lines[-1] += f" {measure} on known cells: {ours} ({theirs} with the {baseline})."
    return lines or ["No cell was filled."]


def scale_name(settings: Settings) -> str:
    return "unscaled" if settings.scale == "none" else f"{settings.scale} scale"


def distance_line(settings: Settings, features: Sequence[Feature], weights: Floats) -> str:
    heaviest = sorted(zip(features, weights.tolist(), strict=True), key=lambda pair: -pair[1])
    total = weights.sum()
    # A category's positions add to its weight.
    shares = [f" ({percent(w / total)})" * (not settings.positions) for _, w in heaviest]
    named = [
        f"{cell(f.name)}={number(w, 3)}{s}" for (f, w), s in zip(heaviest, shares, strict=True)
    ]
    parts = [
        settings.metric_name,
        "equal weights" if (weights == 1).all() else f"weights {listed(named, 2)}",
        scale_name(settings),
    ]
    if settings.neighbor_weights != "uniform":
        parts.append(f"{settings.neighbor_weights} votes")
    return " · ".join(parts)


def formulas(settings: Settings) -> tuple[str, str]:
    """How a contribution and a distance are worked out."""
    p = settings.power
    power = {1: "", 2: "²", math.inf: ""}.get(p, f"^{p:g}")
    scaled = "diff" if settings.scale == "none" else "(diff ÷ scale)" if power else "diff ÷ scale"
    distance = {1: "their sum", 2: "√sum", math.inf: "the largest"}.get(p, f"sum^(1/{p:g})")
    return f"contribution = weight × {scaled}{power}", f"distance = {distance}"
