"""Finds the JSON of the charts in an output's MIME bundle."""

import json
import re
from typing import Any

# An editor attaches this JSON to a value for its own viewer, and no other kernel produces it.
EDITOR_MEDIA_TYPE = re.compile(r"colaboratory|databricks|dataresource|datawrangler|deepnote")
# Altair and Plotly can instead display a script with random ids. The chart's JSON follows this text.
CHART_CALL = re.compile(r'\}\)\((?=\{")|Plotly\.newPlot\(\s*"[^"]*",\s*')
ARGUMENT_SEPARATOR = re.compile(r"\s*,?\s*")
DECODER = json.JSONDecoder()


def extract_charts(data: dict[str, Any]) -> dict[str, Any]:
    """Return each chart's JSON by its key in `data`."""
    charts = {
        media_type: data[media_type]
        for media_type in sorted(data)
        if media_type.endswith(("/json", "+json")) and not EDITOR_MEDIA_TYPE.search(media_type)
    }
    if charts or "text/html" not in data:
        return charts
    html = data["text/html"]
    arguments = parse_chart_arguments("".join(map(str, html)) if isinstance(html, list) else str(html))
    return {"text/html": arguments} if arguments else {}


def parse_chart_arguments(html: str) -> list[Any]:
    arguments = []
    for call in CHART_CALL.finditer(html) if "vegaEmbed" in html or "Plotly" in html else ():
        offset = call.end()
        try:
            while separator := ARGUMENT_SEPARATOR.match(html, offset):
                value, offset = DECODER.raw_decode(html, separator.end())
                arguments.append(value)
        except ValueError, RecursionError:
            continue  # The argument list has ended.
    return arguments
