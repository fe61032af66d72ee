"""Rewrite the `lazy` imports of a directory in place, for a Python that lacks the keyword.

Each use of a lazily imported name becomes an attribute of its own module, whose `__getattr__` imports it.
"""

import ast
import sys
from pathlib import Path

PREAMBLE = """
_this_module = __import__("sys").modules[__name__]

def __getattr__(name, statements={statements!r}):
    if name not in statements:
        raise AttributeError(name)
    exec(statements[name], globals())
    return globals()[name]
"""


class NameQualifier(ast.NodeTransformer):
    def __init__(self, names):
        self.names = names

    def visit_FunctionDef(self, node):
        local_names = {child.arg for child in ast.walk(node) if isinstance(child, ast.arg)}
        local_names |= {
            child.id
            for child in ast.walk(node)
            if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store)
        }
        return NameQualifier(self.names - local_names).generic_visit(node)

    def visit_Name(self, node):
        return ast.Attribute(ast.Name("_this_module"), node.id) if node.id in self.names else node


def backport_module(path):
    tree = ast.parse(path.read_bytes())
    lazy_imports = [node for node in tree.body if getattr(node, "is_lazy", False)]
    if not lazy_imports:
        return
    statements = {}
    for node in lazy_imports:
        prefix = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            name = alias.asname or alias.name
            # `from` would look for a package's own submodule through `__getattr__` again.
            is_submodule = path.name == "__init__.py" and path.with_stem(alias.name).exists()
            statements[name] = (
                f"import {node.module}.{alias.name} as {name}"
                if is_submodule
                else f"{prefix}import {ast.unparse(alias)}"
            )
    index = tree.body.index(lazy_imports[0])
    tree.body = [node for node in tree.body if node not in lazy_imports]
    tree = NameQualifier(set(statements)).visit(tree)
    tree.body[index:index] = ast.parse(PREAMBLE.format(statements=statements)).body
    path.write_text(ast.unparse(tree), encoding="utf-8")


for module_path in Path(sys.argv[1]).rglob("*.py"):
    backport_module(module_path)
