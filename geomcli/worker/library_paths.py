"""Prints the directories of this interpreter's standard library and packages, as JSON."""


def main() -> None:
    import json
    import os
    import site
    import sysconfig

    paths = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    print(json.dumps([*paths, *map(os.path.realpath, paths)]))
