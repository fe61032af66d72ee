"""Loads `figure_hook` when a chapter imports matplotlib."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HOOK_DIRECTORY = os.path.normpath(os.path.join(__file__, "..", "..", "..", "figure_hook"))
# Under this name, matplotlib attributes its warnings to the chapter and not to the hook.
HOOK_PACKAGE = "matplotlib._geomcli"


class MatplotlibFinder:
    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> "Any":
        if name != "matplotlib.backend_bases":
            return None
        spec = sys.modules["_frozen_importlib_external"].PathFinder.find_spec(name, path)
        if spec:
            exec_module = spec.loader.exec_module

            def exec_module_and_install(module: "Any") -> None:
                exec_module(module)
                package = sys.modules[HOOK_PACKAGE] = type(sys)(HOOK_PACKAGE)
                package.__path__ = [HOOK_DIRECTORY]
                __import__(f"{HOOK_PACKAGE}.recorder", fromlist=["*"]).install_hook(module.FigureCanvasBase)

            spec.loader.exec_module = exec_module_and_install
        return spec


sys.meta_path.insert(0, MatplotlibFinder)
