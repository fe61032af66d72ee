"""Merges a cell's actual outputs into its expected ones, so that `update` changes as little as possible."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from typing import Any

from geomcli.core.masks import Masks, keep_varying_lines
from geomcli.core.source_text import split_lines
from geomcli.formats.notebook.ipynb import Output
from geomcli.formats.notebook.outputs import OutputItem, is_ignored, list_indexes, list_items
from geomcli.formats.notebook.timings import remove_timings, restore_timings

# Jupyter stores these as lists of lines.
MULTILINE_MEDIA_TYPES = "text/", "image/svg+xml", "application/javascript"


def merge_outputs(
    expected: list[Output],
    actual: list[Output],
    masks: Masks,
    is_timed: bool,
    is_replaced: Mapping[int, bool],
) -> Iterator[Output | int]:
    """Yield the outputs to store. An index into `expected` stands for an output that is unchanged.

    `is_replaced` maps an index into `expected` to a decision that overrides the comparison of its text.
    """
    old_items, new_items = list_items(expected), list_items(actual)
    # If some uncompared displays are gone, nothing shows which ones, so all are kept.
    kept_indexes = set(list_indexes(expected, "other"))
    if len(kept_indexes) > len(list_indexes(actual, "other")):
        new_items = [item for item in new_items if item.kind != "other"]
    else:
        kept_indexes.clear()
    ignored_indexes = deque(
        index for index, output in enumerate(expected) if index in kept_indexes or is_ignored(output)
    )
    unpaired: defaultdict[str, deque[OutputItem]] = defaultdict(deque)
    for item in old_items:
        unpaired[item.kind].append(item)
    for item in new_items:
        new = actual[item.indexes[0]]
        has_timings = is_timed and item.kind == "stdout"
        if not unpaired[item.kind]:
            text = remove_timings(item.text) if has_timings else item.text
            if text or item.kind != "stdout":
                yield merge_fields({}, new, item._replace(text=text))
            continue
        old_item = unpaired[item.kind].popleft()
        old = expected[old_item.indexes[0]]
        text = merge_text(old_item.text, item, masks, has_timings)
        merged = merge_fields(old, new, item._replace(text=text))
        # Equal text is rewritten only to refresh other media types, and only if none would be lost.
        can_refresh = item.kind not in ("stdout", "error") and not list_lost_media_types(old, new)
        is_unchanged = not is_replaced.get(old_item.indexes[0], text != old_item.text or can_refresh)
        for index in old_item.indexes if is_unchanged else old_item.indexes[:1]:
            while ignored_indexes and ignored_indexes[0] < index:
                yield ignored_indexes.popleft()
            yield index if is_unchanged or merged == old else merged
    # Outputs that are not compared are never removed.
    timings = (item for item in unpaired["stdout"] if is_timed and not remove_timings(item.text))
    yield from sorted([*ignored_indexes, *(index for item in timings for index in item.indexes)])


def merge_text(expected: str, item: OutputItem, masks: Masks, has_timings: bool) -> str:
    """Return the text of `item`, with the timings and masked lines of `expected`."""
    text = restore_timings(expected, item.text) if has_timings else item.text
    text = keep_varying_lines(expected, text, masks)
    # Lines of old and new HTML must not be mixed, because their ids refer to each other.
    return item.text if text != expected and item.media_type == "text/html" else text


def list_lost_media_types(old: Output, new: Output) -> list[str]:
    return [media_type for media_type in old.get("data", {}) if media_type not in new.get("data", {})]


def merge_fields(old: Output, new: Output, item: OutputItem) -> Output:
    """Return `new` with the text of `item`, and the key order, metadata and traceback frames of `old`."""
    if item.kind == "stdout":
        new = new | {"text": format_multiline(item.text, old.get("text"))}
    elif "data" in new:
        data = new["data"] | ({item.media_type: item.text} if item.media_type else {})
        new = new | {"data": merge_data(old.get("data", {}), data)}
    if old.get("output_type") != new["output_type"]:
        return dict(sorted(new.items()))
    preserved: Output = {
        key: old[key] for key in ("execution_count", "metadata") if key in old and key in new
    }
    if item.kind == "image" and isinstance(old.get("metadata"), dict):
        # An entry under a media type has the old image's dimensions.
        metadata = {key: value for key, value in old["metadata"].items() if key not in new["data"]}
        preserved["metadata"] = metadata | new["metadata"]
    if item.kind == "error" and isinstance(old.get("traceback"), list):
        preserved["traceback"] = old["traceback"][:-1] + new["traceback"]
    return old | new | preserved


def merge_data(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Return the MIME bundle `new`, in the key order and string layout of `old`."""
    data = {media_type: new[media_type] for media_type in [*old, *sorted(new)] if media_type in new}
    for media_type, value in data.items():
        if media_type.startswith(MULTILINE_MEDIA_TYPES) and isinstance(value, str):
            data[media_type] = format_multiline(value, old.get(media_type))
    return data


def format_multiline(text: str, old_value: object) -> str | list[str]:
    return text if isinstance(old_value, str) else split_lines(text)
