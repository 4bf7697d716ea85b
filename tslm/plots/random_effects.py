"""Each group's effects with their intervals."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tslm.errors import FitError, TslmError, suggest
from tslm.estimators.mixed.effects import GroupEffects, HasGroups
from tslm.fitting import Fits
from tslm.plots import style
from tslm.tables.hierarchical import with_groups

# Past this many groups their names would overlap.
_MOST_NAMED = 80


def plot_random_effects(fits: Fits, group: str | None, level: float, ax: Any) -> Any:
    """Draw a panel for each effect of each grouping, model and pool."""
    fits = with_groups(fits, "plot_random_effects()")
    known = dict.fromkeys(name for fit in fits.values() for name, _ in fit.program.recipe.groupings)
    if group is not None and group not in known:
        raise TslmError(f"Nothing varies by {group!r}.{suggest(group, known)}")
    panels: list[tuple[str, GroupEffects, int]] = []
    total = 0
    for name, fit in fits.items():
        width = sum(
            len(part.names) for g, part in fit.program.recipe.groupings if group in (None, g)
        )
        total += width * len(fit.blocks)
        others = [key for key in fit.panel.keys if key not in fit.program.pooled_keys]
        for block in fit.blocks[: style.MOST_FACETS]:
            assert isinstance(block.estimate, HasGroups)
            keys = fit.panel.key_columns(block.series[:1])
            title = ", ".join([*[name] * (len(fits) > 1), *(str(keys[key][0]) for key in others)])
            for factor in block.estimate.group_effects(level):
                if group in (None, factor.labels.name):
                    panels += [(title, factor, j) for j in range(len(factor.labels.effects))]
    if not panels:
        raise FitError("There are no effects to draw, as every fit failed; see `.failures`.")
    panels = panels[: style.MOST_FACETS]
    counts = [len(factor.labels.levels) for _, factor, _ in panels]
    named = max((count for count in counts if count <= _MOST_NAMED), default=0)
    height = max(1.2 + 0.11 * named, 2.8 if max(counts) <= _MOST_NAMED else 4)
    columns = 2 if len(panels) == 4 else 3
    canvas = style.Canvas.of(len(panels), ax, columns, (5 if len(panels) == 1 else 3.6, height))
    for axes, (title, factor, effect) in zip(canvas.axes, panels, strict=True):
        _draw(axes, factor, effect)
        x = f"{factor.labels.effects[effect]} effect, {100 * level:g}% interval"
        style.label(axes, x, factor.labels.name, title)
    canvas.note(style.first_of(len(panels), total, "effects", "select() or group="))
    return canvas.result()


def _draw(ax: Axes, factor: GroupEffects, effect: int) -> None:
    """Groups keep the order of their first effect, so that a correlation shows across panels."""
    order = np.argsort(factor.columns["estimate"][:, 0], kind="stable")
    middle, low, high = (
        factor.columns[n][order, effect] for n in ("estimate", "conf_low", "conf_high")
    )
    places, is_named = np.arange(len(order)), len(order) <= _MOST_NAMED
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    colour = style.tint(style.BLUE, 0.7 if is_named else 0.25)
    ax.hlines(places, low, high, color=colour, linewidth=1.2 if is_named else 0.5)
    ax.plot(middle, places, "o", color=style.BLUE, markersize=3.5 if is_named else 1)
    ax.set_ylim(-0.7, len(order) - 0.3)
    if is_named:
        ax.set_yticks(places, [style.plain(factor.labels.levels[at], 20, 1) for at in order])
        ax.tick_params(axis="y", labelsize="small" if len(order) <= 15 else 6.5, length=0)
    else:
        ax.set_yticks([])
