"""Formats the result of `audit` as a table of chapters by factors."""

from collections.abc import Sequence

from geomcli.core.results import ChapterResult
from geomcli.report.text import Row

SPANS_BY_STATUS = {
    "same": ("same", "success"),
    "differs": ("DIFFERS", "failure"),
    "not-tried": ("not tried", "note"),
}


def tabulate_factors(results: Sequence[ChapterResult]) -> list[Row]:
    factors = list(results[0].factors)
    header: Row = [("chapter", ""), *((name, "") for name in factors)]
    return [
        header,
        *(
            [(result.name, ""), *(SPANS_BY_STATUS[result.factors[name].status] for name in factors)]
            for result in results
        ),
    ]


def format_untried_reasons(results: Sequence[ChapterResult]) -> list[Row]:
    reasons: dict[str, dict[str, None]] = {}
    for result in results:
        for name, factor in result.factors.items():
            if factor.status == "not-tried":
                reasons.setdefault(factor.note, {})[name] = None
    return [[(f"Not tried where {reason}: {', '.join(names)}.", "note")] for reason, names in reasons.items()]
