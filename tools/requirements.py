"""Prints what pyproject.toml requires for some of: build, an extra, a dependency group."""

import sys
import tomllib
from pathlib import Path

settings = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())
groups = {
    "build": settings["build-system"]["requires"],
    **settings["project"]["optional-dependencies"],
    **settings["dependency-groups"],
}
for name in sys.argv[1:]:
    print(*groups[name], sep="\n")
