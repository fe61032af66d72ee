"""The array type and the seed option that the chapters share."""

from typing import TYPE_CHECKING, Any, TypeAlias

from geomcli.parameters import Option

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"

SEED_OPTION = Option("seed of the random number generator", "0 or more", lambda seed, _: seed >= 0)
