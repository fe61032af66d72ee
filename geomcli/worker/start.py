"""`python start.py MODULE` calls a worker module's `main`, with sys.modules and sys.path restored."""

import os
import sys


def main() -> None:
    directory = os.path.dirname(os.path.abspath(__file__))
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]
    initial_modules = set(sys.modules)
    # It is not loaded as `geomcli`, because a book may contain its own copy of that package.
    package = sys.modules["_worker"] = type(sys)("_worker")
    package.__path__ = [directory]
    # A lazy import could not be resolved once the worker's modules are removed from sys.modules.
    if sys.version_info >= (3, 15):
        lazy_mode = sys.get_lazy_imports()
        sys.set_lazy_imports("normal")
    module = __import__(f"_worker.{sys.argv[1]}", fromlist=["main"])
    if sys.version_info >= (3, 15):
        sys.set_lazy_imports(lazy_mode)
    for name in set(sys.modules) - initial_modules:
        del sys.modules[name]
    module.main()


if __name__ == "__main__":
    main()
