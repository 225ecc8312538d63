"""Plots of the PageRank that crawl orders gather, for the manual."""

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

STYLES = {
    "oracle": {"color": "black", "linestyle": ":"},
    "blend": {"color": "#d55e00", "linewidth": 2.2, "zorder": 3},
    "pagerank": {"color": "#0072b2"},
    "opic": {"color": "#009e73"},
    "bfs": {"color": "#777777"},
    "big-site": {"color": "#cc79a7", "linestyle": "--"},
}
_POINTS = 50
# Text stays text, and the same curves give the same small file.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "forager", "font.size": 9, "lines.linewidth": 1.2}


def plot(panels, across, path):
    """`panels` has, by title and then by order, the places along the axis and the shares held there."""
    with rc_context(_SVG):
        rows = len(panels) // 2
        figure = Figure(figsize=(8, 0.4 + 2.7 * rows), layout="constrained")
        for axes, (title, curves) in zip(figure.subplots(rows, 2).flat, panels.items(), strict=True):
            for order, style in STYLES.items():
                if order in curves:
                    kept = np.linspace(0, len(curves[order][0]) - 1, _POINTS, dtype=int)
                    axes.plot(*np.array(curves[order])[:, kept], label=order, **style)
            axes.set(title=title, xlabel=across, ylabel="PageRank held", xlim=(0, None), ylim=(0, None))
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.spines[["top", "right"]].set_visible(False)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
