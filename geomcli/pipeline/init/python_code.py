"""Infers from a syntax tree what Python code imports, and whether it prints or uses the network."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence

from geomcli.core.patterns import list_prefixes

DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
TEST_RUNNERS = "testmod", "_test", "_doctest"
OUTPUT_NAMES = "print", "pprint", "stdout", "main"
NETWORK_MODULES = frozenset(
    {"aiohttp", "boto3", "ftplib", "http/client", "http/server", "httpx", "huggingface_hub", "imaplib"}
    | {"openai", "pandas_datareader", "paramiko", "pooch", "requests", "selenium", "smtplib", "socket"}
    | {"socketserver", "urllib/request", "urllib2", "urllib3", "websockets", "wget", "yfinance"}
)
DOWNLOAD_FUNCTION = re.compile(
    "urlopen|urlretrieve|from_pretrained|get_rdataset|webuse|load_dataset"
    "|fetch_(?:openml|california_housing|20newsgroups|lfw_people|olivetti_faces|covtype)"
)
READ_FUNCTION = re.compile(r"read_\w+|imread|loadtxt|genfromtxt|open_dataset|download\w*")
URL = re.compile(r"(?:https?|ftp|s3|gs)://")


def list_imports(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Yield each module that `nodes` may import, as a relative path without a suffix."""
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = getattr(node, "module", None) or ""
            parents = "../" * (getattr(node, "level", 0) - 1)
            for alias in node.names:
                name = f"{package}.{alias.name}".lstrip(".").replace(".", "/")
                yield from (parents + prefix for prefix in list_prefixes(name))


def get_name(node: ast.AST) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")


def contains_url(node: ast.AST, url_variables: set[str]) -> bool:
    return any(
        URL.match(str(child.value)) if isinstance(child, ast.Constant) else get_name(child) in url_variables
        for child in ast.walk(node)
    )


def uses_network(nodes: Sequence[ast.AST], imports: set[str]) -> bool:
    """`nodes` are all the nodes of a syntax tree, and `imports` is the result of `list_imports`."""
    if not NETWORK_MODULES.isdisjoint(imports):
        return True
    # A bare `load_dataset` is often local.
    calls = [
        node
        for node in nodes
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") != "load_dataset"
    ]
    if any(DOWNLOAD_FUNCTION.fullmatch(get_name(call.func)) for call in calls):
        return True
    reads = [call for call in calls if READ_FUNCTION.fullmatch(get_name(call.func))]
    url_variables: set[str] = set()
    for node in nodes if reads else ():
        if isinstance(node, ast.Assign) and contains_url(node.value, url_variables):
            url_variables.update(filter(None, map(get_name, node.targets)))
    return any(contains_url(call, url_variables) for call in reads)


def list_names(node: ast.AST) -> set[str]:
    return set(map(get_name, ast.walk(node)))


def is_silent_module(tree: ast.Module) -> bool:
    """Return whether the top level contains only definitions, setup and calls to doctest."""
    output_names = set(OUTPUT_NAMES)
    for node in tree.body:
        if isinstance(node, DEFINITIONS) and not output_names.isdisjoint(list_names(node)):
            output_names.add(node.name)
    return is_silent_node(tree, output_names)


def is_silent_node(node: ast.AST, output_names: set[str]) -> bool:
    match node:
        case _ if isinstance(node, DEFINITIONS):
            return True
        # A method call, such as `random.seed(0)`, is assumed to be setup.
        case ast.Expr(ast.Call(ast.Name() as function)):
            return function.id in TEST_RUNNERS
        case ast.expr():
            names = list_names(node)
            return names.isdisjoint(output_names) or not names.isdisjoint(TEST_RUNNERS)
    return all(is_silent_node(child, output_names) for child in ast.iter_child_nodes(node))
