"""Looks up the neighbors' targets, with large groups of identical rows summed up in advance."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from knncli.dataset.target import Target
from knncli.engine.arrays import Floats, Ints, unroll
from knncli.engine.crowd_sums import Crowds, CrowdSums
from knncli.engine.groups import Groups
from knncli.engine.neighborhood import CROWD, Neighborhood
from knncli.predicting.vote import Voters

# A group of more rows than this votes from its sums. Smaller ones are listed row by row, which in
# leave-one-out spares them the rounding of taking a row back out of a sum.
LARGE = 16


class GroupVotes:
    def __init__(self, groups: Groups, target: Target, weights: Floats) -> None:
        self._groups, self._weights, self._targets = groups, weights, target.values
        self._numeric = target.task == "regression"
        # A part is a large group's rows of one class, or for numbers, all of its rows.
        rows = np.flatnonzero(groups.size > LARGE)
        self._classes = classes = 1 if self._numeric else len(target.classes)
        keys = groups.leader[rows] * classes + (0 if self._numeric else target.values[rows])
        parts, part, self._count = np.unique(keys, return_inverse=True, return_counts=True)
        self._leader, self._target = np.divmod(parts, classes)
        self._weight = np.bincount(part, weights[rows])
        if self._numeric and len(rows):
            origin = target.values[self._leader]
            offsets = target.values[rows] - origin[part]
            shift = np.bincount(part, weights[rows] * offsets) / self._weight
            self._target = origin + shift
            self._squares = np.bincount(part, weights[rows] * (offsets - shift[part]) ** 2)

    def voters(self, near: Neighborhood, k: int, *, first: bool) -> Voters:
        if near.crowds:
            listed = self.voters(near.take(near.row != CROWD), k, first=first)
            return listed.merged(self._of_crowds(near.take(near.row == CROWD), near.crowds))
        near = (
            near.unfold(self._groups, most=k)
            if first
            else near.unfold(self._groups, fold_above=LARGE)
        )
        if not len(self._leader) or (near.count == 1).all():
            return Voters(near, self._targets[near.row], self._weights[near.row])

        folded = near.count > 1
        start, end = (np.searchsorted(self._leader, near.row, side) for side in ("left", "right"))
        entry, place = unroll(np.where(folded, end - start, 1))
        near, at = near.take(entry), np.flatnonzero(folded[entry])
        part = (start[entry] + place)[at]
        voters = Voters(near, self._targets[near.row], self._weights[near.row])
        near.count[at], voters.target[at], voters.weight[at] = (
            self._count[part],
            self._target[part],
            self._weight[part],
        )
        squares = np.zeros(len(entry))
        if self._numeric:
            squares[at] = self._squares[part]
        if near.own is not None:
            self._remove_own(voters, squares, at, near.own[near.query[at]])
        present = near.count > 0
        variance = np.maximum(squares, 0) / np.where(present, voters.weight, 1)
        return replace(voters, variance=variance).take(present)

    @cached_property
    def _origin(self) -> float:
        return float(np.median(self._targets))

    @cached_property
    @np.errstate(over="ignore")
    def _crowd_sums(self) -> CrowdSums:
        terms, labels = [np.ones(len(self._weights)), self._weights], self._targets
        if self._numeric:
            terms += [self._weights * (self._targets - self._origin) ** power for power in (1, 2)]
            labels = np.zeros(len(labels), dtype=np.intp)
        return CrowdSums(self._groups, terms, labels, self._classes)

    @np.errstate(all="ignore")
    def _of_crowds(self, entries: Neighborhood, crowds: Crowds) -> Voters:
        """An entry for each class of each crowd, or for numbers, one for each crowd."""
        sums, errors = self._crowd_sums.of(crowds), self._crowd_sums.errors
        entry, label = np.nonzero(sums[0])
        count, weight, *moments = sums[:, entry, label]
        near = replace(entries.take(entry), count=count.astype(np.intp))
        voters, is_sound = Voters(near, label, weight), weight >= 1e12 * count * errors[1]
        if self._numeric:
            mean, squares = np.divide(moments, weight)
            voters = Voters(near, self._origin + mean, weight, squares - mean**2)
            is_sound &= moments[1] >= 1e12 * count * errors[3]
            is_sound &= squares - mean**2 >= 1e-4 * squares
        if is_sound.all():
            return voters
        # These sums have lost digits to values of a very different size, so their rows are listed.
        unsound = np.unique(entry[~is_sound])
        listed, row = crowds.listed(self._groups, unsound)
        each = replace(entries.take(listed), row=row, count=np.ones(len(row), dtype=np.intp))
        rows = Voters(each, self._targets[row], self._weights[row])
        return voters.take(~np.isin(entry, unsound)).merged(rows)

    def _remove_own(self, voters: Voters, squares: Floats, entries: Ints, own: Ints) -> None:
        holds = (own >= 0) & (self._groups.leader[own] == voters.near.row[entries])
        if not self._numeric:
            holds &= self._targets[own] == voters.target[entries]
        at, own = entries[holds], own[holds]
        weight, before = self._weights[own], voters.weight[at]
        voters.near.count[at] -= 1
        voters.weight[at] = np.maximum(before - weight, before * 1e-16)
        if self._numeric:
            offset = self._targets[own] - voters.target[at]
            voters.target[at] -= offset * weight / voters.weight[at]
            remaining = squares[at] - offset**2 * weight * before / voters.weight[at]
            # What is left of a sum that this row made up alone is rounding.
            squares[at] = np.where(remaining > 1e-12 * squares[at], remaining, 0)
