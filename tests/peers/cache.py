"""Installs the pinned peers and linters under Cargo's target folder.

`python3 cache.py NAME...` installs those parts and prints the cache's path. A part is `node`
or the name of a file in `locks/`.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR") or ROOT / "target").resolve()
CACHE = (TARGET / "peers").resolve()
NODE_DIR = CACHE / "node"
NODE_BIN = NODE_DIR / "node_modules" / ".bin"
INSTALL_SECONDS = 900


def python(name: str) -> Path:
    """The interpreter that has the packages of `locks/<name>.txt`."""
    return CACHE / name / "bin" / "python"


def install(name: str) -> None:
    folder = CACHE / name
    if name == "node":
        _install_once(folder, HERE / "js" / "package-lock.json", _npm)
        # Node finds packages from where a script lies, so the scripts go to the packages.
        shutil.copytree(HERE / "js", folder, dirs_exist_ok=True)
    else:
        _install_once(folder, HERE / "locks" / f"{name}.txt", _pip)


def _install_once(folder: Path, lock: Path, installer: Callable[[Path, Path], None]) -> None:
    stamp = folder / "installed"
    # A venv holds its own path and its interpreter's version.
    wanted = hashlib.sha256(lock.read_bytes() + f"{folder}{sys.version}".encode()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing {lock.relative_to(ROOT)}", file=sys.stderr)
    if folder.exists():
        shutil.rmtree(folder)
    installer(folder, lock)
    stamp.write_text(wanted)


def _npm(folder: Path, lock: Path) -> None:
    shutil.copytree(lock.parent, folder)
    _run(folder, "npm", "ci", "--no-audit", "--no-fund", "--loglevel=error")


def _pip(folder: Path, lock: Path) -> None:
    _run(ROOT, sys.executable, "-m", "venv", folder)
    _run(ROOT, python(folder.name), "-m", "pip", "install", "--quiet", "--no-deps", "-r", lock)


def _run(cwd: Path, *command: str | Path) -> None:
    subprocess.run(command, cwd=cwd, check=True, stdout=sys.stderr, timeout=INSTALL_SECONDS)


if __name__ == "__main__":
    for part in sys.argv[1:]:
        install(part)
    print(CACHE)
