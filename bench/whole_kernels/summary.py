"""The sets of launches over which the reports take geometric means."""

from collections.abc import Callable, Sequence
from statistics import geometric_mean

from bench.whole_kernels.launch import Launch

# Stock's blocks of one thread give ratios in the hundreds, so they are also left out of one mean.
SUBSETS: dict[str, Callable[[Launch], bool]] = {
    "All": lambda launch: True,
    "Written as kernels": lambda launch: not launch.route,
    "From linalg": lambda launch: bool(launch.route),
    "From linalg, without blocks of one thread": lambda launch: (
        bool(launch.route) and not launch.has_single_thread_blocks
    ),
    "Small": lambda launch: launch.size_label == "small",
    "Large, even": lambda launch: launch.size_label == "even",
    "Large, odd": lambda launch: launch.size_label == "odd",
}


def format_mean(ratios: Sequence[float]) -> str:
    return f"{geometric_mean(ratios):.2f}" if ratios else ""


def format_minimum(ratios: Sequence[float]) -> str:
    return f"{min(ratios):.2f}" if ratios else ""
