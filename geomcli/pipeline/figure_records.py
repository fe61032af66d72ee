"""The lock's records for the figures that an update leaves stored."""

from geomcli.core.lock import FigureRecord
from geomcli.core.model import NO_STEP
from geomcli.pipeline.comparison import Comparison


def collect_figure_records(first: Comparison, updated: Comparison) -> dict[str, tuple[FigureRecord, ...]]:
    """`updated` compares the run of `first` with the edited document, and has no declared files."""
    matcher = first.matcher
    assert matcher
    figures = {**first.figures, **updated.figures}
    declared = [result for result in first.results if result.snapshot.step_index == NO_STEP]
    displayed = [result for result in updated.results if result.snapshot.step_index != NO_STEP]
    records: dict[str, set[FigureRecord]] = {}
    for result in *declared, *displayed:
        if figure := figures.get(id(result.snapshot)):
            own_records = records.setdefault(matcher.get_key(figure.snapshot.file.path), set())
            if result.is_changed and figure.snapshot.step_index != NO_STEP:  # It was not stored.
                own_records.update(matcher.list_stored_records(figure.snapshot))
            else:
                own_records.update(matcher.list_records_to_store(figure, result.actual))
    return {key: tuple(entries) for key, entries in records.items()}
