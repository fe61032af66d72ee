from collections import Counter
from itertools import product
from typing import Annotated

from geomcli.parameters import between


def run(dice: Annotated[int, between("how many dice are thrown", 1, 6)] = 2) -> None:
    """The chance of each sum."""
    for total, ways in Counter(map(sum, product(range(1, 7), repeat=dice))).items():
        print(f"{total:>2} {ways / 6**dice:.4f}")
