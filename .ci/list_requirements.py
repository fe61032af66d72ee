"""Prints what geomcli and its tests need on any system, for `pip download` to fetch for another."""

import tomli

with open("pyproject.toml", "rb") as file:
    project = tomli.load(file)["project"]
extras = project["optional-dependencies"]
for requirement in *project["dependencies"], *extras["figures"], *extras["notebooks"], *extras["test"]:
    if not requirement.startswith("geomcli"):
        print(requirement.partition(";")[0])
