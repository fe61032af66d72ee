"""Parsing of SVG, and its canonical form. Comparison does not render it, so no change is too small."""

import base64
import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from PIL import Image, ImageChops

from geomcli.compare.images import raster
from geomcli.compare.images.frames import PixelBudget, binarize_mask
from geomcli.compare.images.model import LimitError
from geomcli.core.limits import MAX_SVG_BYTES, MAX_SVG_DEPTH

SVG_NAMESPACE = "http://www.w3.org/2000/svg"
RASTER_URI = re.compile(r"\s*data:image/(?:png|jpe?g|gif|webp);base64,", re.IGNORECASE)

_METADATA_TAGS = {"metadata", "title", "desc"}
_TEXT_TAGS = {"text", "foreignObject", "flowRoot", "style", "script"}
# These can refer to ids, classes and elements in ways that are not analysed here.
_DYNAMIC_TAGS = {"script", "link", "set", "animate", "animateMotion", "animateTransform", "xml-stylesheet"}
_DYNAMIC_CSS = re.compile(r"[\[\\+~]|@import|attr\(|:(?:nth|first|last|only|empty|has)", re.IGNORECASE)
_ESCAPED_REFERENCE = re.compile(r"\\|#[^\s#;)%]*%")

_URL_REFERENCE = r"""url\(\s*["']?\#(?P<id>[^\s"'()]+)["']?\s*\)"""
_CSS_LITERAL = r"""url\([^()]*\)|"[^"]*"|'[^']*'"""
_CSS_VALUE_TOKEN = re.compile(f"{_URL_REFERENCE}|{_CSS_LITERAL}", re.IGNORECASE)
_CSS_SEPARATOR = re.compile(rf"({_CSS_LITERAL}|\\.)|(?:[ \t\n]|/\*.*?(?:\*/|\Z))++", re.DOTALL)
_CSS_CLAUSE = re.compile(rf"(?:{_CSS_LITERAL}|[^{{}};])++[{{}};]?")
_CSS_NAME = r"[-\w\x80-\U0010ffff]+"
_ID_SELECTOR = re.compile(rf"#(?P<id>{_CSS_NAME})")
_POSSIBLE_REFERENCE = re.compile(r"""#([^\s#"'();]+)""")


class Node(NamedTuple):
    """An element without its children, or a run of text in the element `tag`."""

    depth: int
    tag: str
    attributes: dict[str, str]
    text: str = ""


def parse_svg(content: bytes) -> Element:
    """Parse `content` without comments. Nothing is fetched, and entity declarations are rejected."""
    if len(content) > MAX_SVG_BYTES:
        raise LimitError(len(content), "bytes", MAX_SVG_BYTES)
    builder = TreeBuilder()
    stylesheets = []
    depth = 0

    def qualify_name(name: str) -> str:
        return "{" + name if "}" in name else name

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_SVG_DEPTH:
            raise LimitError(depth, "levels of nested elements", MAX_SVG_DEPTH)
        builder.start(qualify_name(tag), {qualify_name(name): value for name, value in attributes.items()})

    def end_element(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(qualify_name(tag))

    def record_instruction(target: str, value: str) -> None:
        if target == "xml-stylesheet":
            stylesheets.append(Element(target, value=value))

    def reject_entity(name: str, *_: object) -> None:
        raise ValueError(f"the XML entity {name!r} is not supported")

    parser = expat.ParserCreate(namespace_separator="}")
    parser.buffer_text = True
    parser.StartElementHandler = start_element
    parser.EndElementHandler = end_element
    parser.CharacterDataHandler = builder.data
    parser.ProcessingInstructionHandler = record_instruction
    parser.EntityDeclHandler = parser.SkippedEntityHandler = reject_entity
    parser.Parse(content, True)
    root = builder.close()
    if get_local_name(root.tag) != "svg":
        raise ValueError(f"its root element is <{get_local_name(root.tag)}>")
    root.extend(stylesheets)
    return root


def get_local_name(name: str) -> str:
    return name.rpartition("}")[2]


def canonicalize_svg(content: bytes) -> list[Node]:
    """Return the nodes in document order, without whatever cannot affect the appearance."""
    root = parse_svg(content)
    is_static = not any(map(_is_dynamic, root.iter()))
    nodes = list(_flatten_element(root, 0, is_text=False, keeps_metadata=not is_static))
    budget = PixelBudget()
    for node in nodes:
        for name, value in node.attributes.items():
            if get_local_name(name) == "href" and (match := RASTER_URI.match(value)):
                node.attributes[name] = _hash_raster(value[match.end() :], budget)
    return _normalize_names(nodes) if is_static else nodes


def _is_dynamic(element: Element) -> bool:
    tag = get_local_name(element.tag)
    if tag == "style":
        return bool(_DYNAMIC_CSS.search(re.sub(_CSS_LITERAL, "", _read_stylesheet(element))))
    return tag in _DYNAMIC_TAGS or any(
        name.startswith("on") or _ESCAPED_REFERENCE.search(value) for name, value in element.items()
    )


def _read_stylesheet(element: Element) -> str:
    """Return the CSS with one space for each run of comments and white space."""
    return _CSS_SEPARATOR.sub(lambda match: match[1] or " ", "".join(element.itertext())).strip(" ")


def _flatten_element(element: Element, depth: int, is_text: bool, keeps_metadata: bool) -> Iterator[Node]:
    tag = get_local_name(element.tag)
    yield Node(depth, element.tag, element.attrib)
    if tag == "style":
        yield Node(depth + 1, element.tag, {}, _read_stylesheet(element))
        return
    is_text = is_text or tag in _TEXT_TAGS
    if is_text and element.text:
        yield Node(depth + 1, element.tag, {}, element.text)
    for child in element:
        if keeps_metadata or not _is_metadata(child):
            yield from _flatten_element(child, depth + 1, is_text, keeps_metadata)
        if is_text and child.tail:
            yield Node(depth + 1, element.tag, {}, child.tail)


def _is_metadata(element: Element) -> bool:
    prefix = f"{{{SVG_NAMESPACE}}}"
    # A style sheet or a definition takes effect even inside metadata.
    return element.tag.removeprefix(prefix) in _METADATA_TAGS and not any(
        descendant.tag.startswith(prefix) or get_local_name(descendant.tag) == "style"
        for descendant in element.iterfind(".//*")
    )


def _hash_raster(encoded_content: str, budget: PixelBudget) -> str:
    digest = hashlib.sha256()
    for frame in raster.read_frames(base64.b64decode(unquote(encoded_content) + "=="), budget):
        digest.update(repr((frame.size, frame.properties)).encode())
        visible = binarize_mask(ImageChops.lighter(*(plane.getchannel("A") for plane in frame.planes)))
        for plane in frame.planes:
            digest.update(Image.composite(plane, Image.new("RGBA", plane.size), visible).tobytes())
    return f"\0{digest.hexdigest()}"


def _normalize_names(nodes: list[Node]) -> list[Node]:
    """Number the ids in the order of their first use, and drop unused ids, classes and annotations."""
    defined_ids = {node.attributes.get("id") for node in nodes}
    canonical_ids: dict[str, str] = {}
    selected_classes: set[str] = set()

    def rename_id(name: str) -> str:
        # XML cannot contain NUL, so a canonical id never equals an undefined one.
        return canonical_ids.setdefault(name, f"\0{len(canonical_ids)}\0") if name in defined_ids else name

    def rename_urls(value: str) -> str:
        return _CSS_VALUE_TOKEN.sub(
            lambda match: f"url(#{rename_id(match['id'])})" if match["id"] else match[0], value
        )

    def rename_in_clause(clause: re.Match[str]) -> str:
        if not clause[0].endswith("{"):  # In a declaration, `#abc` is a colour.
            return rename_urls(clause[0])
        selected_classes.update(re.findall(rf"\.({_CSS_NAME})", clause[0]))
        return _ID_SELECTOR.sub(lambda match: f"#{rename_id(match['id'])}", clause[0])

    def rename_references(node: Node) -> Node:
        if node.text and get_local_name(node.tag) == "style":
            return node._replace(text=_CSS_CLAUSE.sub(rename_in_clause, node.text))
        for name, value in list(node.attributes.items()):
            if name.startswith(("data-", "aria-")):
                del node.attributes[name]
            elif get_local_name(name) == "href" and value.lstrip().startswith("#"):
                node.attributes[name] = f"#{rename_id(value.strip()[1:])}"
            elif "#" in value and name not in ("id", "class"):
                node.attributes[name] = rename_urls(value)
        return node

    for node in nodes:  # The numbering must not depend on the order of attributes.
        for name in sorted(node.attributes):
            node.attributes[name] = node.attributes.pop(name)
    nodes = [rename_references(node) for node in nodes]
    # Any remaining `#name` may be a reference in an unrecognized form, so that id keeps its name too.
    values = (value for node in nodes for value in (node.text, *node.attributes.values()))
    mentioned_ids = {name for value in values for name in _POSSIBLE_REFERENCE.findall(value)}
    for node in nodes:
        name = node.attributes.pop("id", "")
        if canonical_id := canonical_ids.get(name, "") + (name if name in mentioned_ids else ""):
            node.attributes["id"] = canonical_id
        if classes := selected_classes.intersection(node.attributes.pop("class", "").split()):
            node.attributes["class"] = " ".join(sorted(classes))
    return nodes


def describe_node_difference(expected: list[Node], actual: list[Node]) -> str:
    """Return a sentence on the first difference between two canonical forms, or "" if they are equal."""
    for old, new in zip(expected, actual, strict=False):
        if old == new:
            continue
        tag = get_local_name(new.tag)
        if (old.depth, old.tag, bool(old.text)) != (new.depth, new.tag, bool(new.text)):
            break
        if new.text:
            return f"The text of <{tag}> changed."
        name = min(name for name, _ in old.attributes.items() ^ new.attributes.items())
        return f"The `{get_local_name(name)}` attribute of <{tag}> changed."
    return "" if expected == actual else "Elements were added, removed or reordered."
