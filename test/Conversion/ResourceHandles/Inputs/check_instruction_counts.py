"""On AMD, loads through a selected buffer take fewer instructions than with stock LLVM."""

from bench import handles
from bench.targets import GFX942, GFX1100

# The minimum ratio of stock's instruction count to ours, by index kind and number of loads.
MINIMUM_RATIOS = {("thread", 1): 1, ("subgroup", 1): 1, ("thread", 8): 2, ("subgroup", 8): 3}

for target in (GFX942, GFX1100):
    for (index, load_count), minimum_ratio in MINIMUM_RATIOS.items():
        ratio = handles.count_instructions(target, index, load_count).ratio
        assert ratio >= minimum_ratio, (
            f"{target.cpu}, index per {index}, {load_count} loads: "
            f"ratio {ratio:.2f} is below {minimum_ratio}"
        )
