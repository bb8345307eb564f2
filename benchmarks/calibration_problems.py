"""Studies built to break error control: dependent rows, blanks, words and confounding."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from fanfold import CBDASelector

OUTCOMES = ("binary", "multiclass", "continuous", "survival")
STRUCTURES = ("independent", "paired", "clustered", "drifting", "irregular")
FURTHER_STRUCTURES = (
    "autoregressive",
    "few features drift",
    "few subjects drift",
    "subject's outcome",
    "four sites",
    "1,500 rows",
    "absent block",
    "batch",
    "curved covariate",
    "censoring follows a feature",
)
BLANKS = ("none", "at random", "below a limit")
CODINGS = ("numbers", "words")
WIDTHS = {"narrow": 50, "wide": 600}
BLOCK, FDR = 5, 0.1
# Subjects × rows of each, where that is not 240 × 1.
_SIZES = {
    "paired": (100, 2),
    "clustered": (40, 6),
    "drifting": (30, 8),
    "irregular": (30, 8),
    "autoregressive": (15, 20),
    "few features drift": (30, 8),
    "few subjects drift": (8, 25),
    "subject's outcome": (120, 3),
    "four sites": (4, 60),
    "1,500 rows": (1500, 1),
}


class Cell(NamedTuple):
    outcome: str
    structure: str
    blanks: str = "none"
    coding: str = "numbers"
    shape: str = "narrow"


@dataclass
class Study:
    table: pd.DataFrame
    outcome: np.ndarray
    true: np.ndarray
    design: dict = field(default_factory=dict)
    """Further arguments of `CBDASelector.fit`."""
    counts: bool = False


def series(generator, structure, groups, times, count):
    """Rows × independent standard normal columns, each with the structure's dependence."""
    own = generator.standard_normal((len(groups), count))
    level, slope = generator.standard_normal((2, groups.max() + 1, count))[:, groups]
    if "drift" in structure:
        return (
            0.4 * level + 0.83 * slope * ((times - times.mean()) / times.std())[:, None] + 0.4 * own
        )
    if structure in ("irregular", "autoregressive"):
        for row in np.flatnonzero(groups[1:] == groups[:-1]) + 1:
            kept = 0.8 ** (times[row] - times[row - 1])
            own[row] = kept * own[row - 1] + np.sqrt(1 - kept**2) * own[row]
        return own
    return np.sqrt(0.5) * (level + own)


def simulate(cell, signal, seed):
    """Features correlate at 0.7 in blocks of five. With `signal`, three blocks hold a true one."""
    generator, structure = np.random.default_rng([seed, *repr(cell).encode()]), cell.structure
    subjects, visits = _SIZES.get(structure, (240, 1))
    sizes = generator.integers(1, 2 * visits, subjects) if structure == "irregular" else visits
    groups = np.repeat(np.arange(subjects), sizes)
    rows, width = len(groups), WIDTHS[cell.shape]
    times = np.arange(rows) % visits
    if structure == "irregular":
        times = generator.exponential(size=rows).cumsum()
    shared, own, noise = (
        series(generator, structure, groups, times, count) for count in (width // BLOCK, width, 3)
    )
    latent = np.sqrt(0.7) * np.repeat(shared, BLOCK, axis=1) + np.sqrt(0.3) * own
    if structure == "few features drift":
        latent[:, 2 * BLOCK :] = generator.standard_normal((rows, width - 2 * BLOCK))
    design = {"groups": groups} if subjects < rows else {}
    if structure in ("batch", "curved covariate", "absent block"):
        age, batch = generator.uniform(40, 90, rows), generator.integers(4, size=rows)
        shift = np.cos(age / 8) if structure == "curved covariate" else batch / 1.5 - 1
        noise += 1.5 * shift[:, None]
        if structure != "absent block":
            latent += np.outer(shift, generator.normal(size=width))
            design = {"batch": batch} if structure == "batch" else {"covariates": age}

    true = BLOCK * generator.choice(width // BLOCK, 3 * signal, replace=False) + 2
    values = np.digitize(latent, [-0.3, 0.6]) * 1.2 - 1 if cell.coding == "words" else latent.copy()
    effects = values[:, true]
    if structure == "subject's outcome":
        effects = effects.reshape(subjects, visits, -1).mean(axis=1)[groups]
        noise = noise[::visits][groups]
    outcome = _outcome(generator, cell, 0.8 * effects, noise, groups, latent[:, 0])

    if cell.blanks == "at random":
        values[generator.random(values.shape) < 0.15] = np.nan
    elif cell.blanks == "below a limit":
        values[latent < np.quantile(latent, 0.3, axis=0)] = np.nan
    if structure == "absent block":
        values[batch == 0, : width // 2] = np.nan
    table = pd.DataFrame(values)
    if cell.coding == "words":
        words = np.array(["AA", "AB", "BB", None])
        table = pd.DataFrame(words[np.nan_to_num((values + 1) / 1.2, nan=3).round().astype(int)])
    # Nothing may rest on visits being listed in order.
    order = generator.permutation(rows)
    design = {name: column[order] for name, column in design.items()}
    return Study(table.iloc[order], outcome[order], true, design)


def _outcome(generator, cell, effects, noise, groups, first_feature):
    trait = effects.sum(axis=1) + noise[:, 0]
    if cell.outcome == "continuous":
        return trait
    if cell.outcome == "multiclass":
        return (noise + (1.5 * effects if effects.size else 0)).argmax(axis=1)
    if cell.outcome == "binary" and cell.structure == "paired":
        return (trait > np.bincount(groups, trait)[groups] / 2).astype(int)
    if cell.outcome == "binary":
        return (trait > np.quantile(trait, 0.6)).astype(int)
    follow_up = generator.uniform(0, 3, len(trait))
    if cell.structure == "subject's outcome":
        follow_up = follow_up[groups]
    if cell.structure == "censoring follows a feature":
        follow_up *= np.exp(-first_feature)
    times = np.exp(-trait / 2)
    return np.rec.fromarrays([times <= follow_up, np.minimum(times, follow_up)], names="event,time")


def errors(study, seed, **settings):
    """The false shares of the discoveries and of the associated features, and the true ones found.

    On noise a false share is 0 or 1, so its mean is the chance of any discovery.
    """
    selector = CBDASelector(FDR, counts=study.counts, random_state=seed, **settings)
    selector.fit(study.table, study.outcome, **study.design)
    false = [not np.isin(members, study.true).any() for members in selector.sets_]
    associated = np.flatnonzero(selector.q_values_alone_ <= FDR)
    unrelated = ~np.isin(associated // BLOCK, study.true // BLOCK)
    return {
        "false": sum(false) / max(len(false), 1),
        "false_alone": unrelated.sum() / max(len(associated), 1),
        "found": len(false) - sum(false),
    }
