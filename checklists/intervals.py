from math import sqrt
from statistics import NormalDist

Z = NormalDist().inv_cdf(0.975)


def wilson(hits: int, attempts: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a rate."""
    if not attempts:
        return 0.0, 1.0
    centre = hits + Z**2 / 2
    spread = Z * sqrt(hits * (attempts - hits) / attempts + Z**2 / 4)
    return max(0.0, (centre - spread) / (attempts + Z**2)), min(1.0, (centre + spread) / (attempts + Z**2))
