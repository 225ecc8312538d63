"""Copies of the repository, and Python environments that have its dependencies but not the package."""

import os
import shutil
import subprocess
import sysconfig
import venv
from configparser import ConfigParser
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[2]


def copy_of_repository(folder):
    """Builds leave files behind, so they run in a copy. It lacks what earlier builds and crawls left."""

    def left_over(parent, names):
        at_root = ("build", "dist", "crawl", "*.jl") if Path(parent) == ROOT else ()
        return shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", *at_root)(parent, names)

    return shutil.copytree(ROOT, folder, ignore=left_over)


def run(*command, cwd=None, env=None, status=0):
    """What a command prints, or what it complains of if it is meant to fail."""
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == status, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stderr if status else done.stdout


def base_install():
    """The names in site-packages that `pip install .` would bring, and pip."""
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    wanted, seen, names = (
        list(map(Requirement, ["pip", *setup["options"]["install_requires"].strip().splitlines()])),
        [],
        set(),
    )
    absent = {wish.name for wish in wanted if wish.marker and not wish.marker.evaluate()}
    while wanted:
        if (requirement := wanted.pop()) in seen or requirement.name in absent:
            continue
        seen.append(requirement)
        installed = metadata.distribution(requirement.name)
        names.update(file.parts[0] for file in installed.files)
        for needed in map(Requirement, installed.requires or ()):
            if not needed.marker or any(
                needed.marker.evaluate({"extra": e}) for e in ("", *requirement.extras)
            ):
                wanted.append(needed)
    return names


class Environment:
    """A new virtual environment with links to what is installed in this one, except the package."""

    def __init__(self, folder, only=None):
        venv.create(folder, symlinks=True)
        self.python = folder / "bin" / "python"
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
        for installed in Path(sysconfig.get_path("purelib")).iterdir():
            is_left_out = "scrapy_forager" in installed.name or installed.name == "__pycache__"
            if not is_left_out and (only is None or installed.name in only):
                (self.packages / installed.name).symlink_to(installed)
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if not (name.startswith(("PYTHONPATH", "SCRAPY_")) or name.lower().endswith("_proxy"))
        }

    def run(self, *arguments, cwd=None, status=0, **variables):
        return run(
            self.python,
            *arguments,
            cwd=cwd or self.python.parent,
            env=self.variables | variables,
            status=status,
        )

    def install(self, source):
        self.run("-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", source)

    @property
    def package_folder(self):
        """Where `import scrapy_forager` finds the package, if it does."""
        code = "import importlib.util as u; s = u.find_spec('scrapy_forager'); print(s.origin if s else '')"
        origin = self.run("-c", code).strip()
        return Path(origin).parent if origin else None
