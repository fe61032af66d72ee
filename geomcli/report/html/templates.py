"""Renders the templates in `assets/`. Every value that they print is escaped here."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from itertools import count, groupby
from operator import itemgetter

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from geomcli import __version__
from geomcli.report.text import Row, escape_unprintable

PACKAGE = "geomcli.report.html"
ASSET_DIRECTORY = "assets"


def render_page(template_name: str, **values: object) -> bytes:
    environment = Environment(
        loader=PackageLoader(PACKAGE, ASSET_DIRECTORY),
        autoescape=True,
        finalize=escape_value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"base64": encode_base64, "csp_hash": compute_csp_hash, "spans": normalize_row}
    environment.globals |= {"read_asset": read_asset, "create_id": count().__next__, "version": __version__}
    return environment.get_template(template_name).render(values).encode()


def escape_value(value: object) -> object:
    """Autoescaping handles markup. This handles surrogates, and control and bidirectional characters."""
    return value if isinstance(value, Markup) else escape_unprintable(str(value))


def read_asset(name: str) -> Markup:
    return Markup(files(PACKAGE).joinpath(ASSET_DIRECTORY, name).read_text(encoding="utf-8"))


def encode_base64(content: bytes) -> str:
    return b64encode(content).decode()


def compute_csp_hash(source: str) -> str:
    return f"sha256-{encode_base64(sha256(source.encode()).digest())}"


def normalize_row(row: Row) -> Row:
    """Remove the terminal's indentation and carets, which CSS replaces, and merge spans of one style."""
    if not row:
        return []
    (first_text, first_style), *rest = row
    merged = [("".join(text for text, _ in spans), style) for style, spans in groupby(rest, itemgetter(1))]
    first = first_text.lstrip(" ^" if first_style == "caret" else " "), first_style
    return [(text, style) for text, style in (first, *merged) if text]
