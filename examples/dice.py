from collections import Counter
from itertools import product
from typing import Annotated

from geomcli.parameters import between


def run(dice: Annotated[int, between("number of dice", 1, 6)] = 2) -> None:
    """Print the probability of each sum."""
    for total, outcome_count in Counter(map(sum, product(range(1, 7), repeat=dice))).items():
        print(f"{total:>2} {outcome_count / 6**dice:.4f}")
