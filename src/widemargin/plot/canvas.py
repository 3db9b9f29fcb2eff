"""Axes and their lettering, which keeps users' text from being read as `$mathematics$`."""

from collections.abc import Mapping

from matplotlib.artist import Artist
from matplotlib.axes import Axes


def labelled_axes(ax: Axes | None, xlabel: str, ylabel: str, title: str | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # Only here: it picks a window system.

        ax = pyplot.figure(layout="constrained").add_subplot()
    ax.set_xlabel(xlabel, parse_math=False)
    ax.set_ylabel(ylabel, parse_math=False)
    if title is not None:
        ax.set_title(title, parse_math=False)
    return ax


def add_legend(ax: Axes, artists: Mapping[str, Artist]) -> None:
    # The names are set afterwards, since a legend may drop one that starts with an underscore.
    legend = ax.legend(list(artists.values()), [""] * len(artists))
    for text, name in zip(legend.get_texts(), artists, strict=True):
        text.set(text=name, parse_math=False)
