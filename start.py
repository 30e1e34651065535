"""Install what the lessons need into .venv, the first time, and run them.

python start.py            open the lessons in JupyterLab
python start.py test       run the unit tests, the doctests and the lessons' checks
python start.py test 03    check one lesson
python start.py refresh    execute the lessons again and store their outputs (or: refresh 03 04)
python start.py lint       run ruff and mypy
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
EXTRAS = {"lab": "lab", "test": "lab,test,dask", "refresh": "lab,test", "lint": "lab,dev"}


def run(*arguments):
    """Run a module in .venv, and stop here if it fails."""
    process = subprocess.Popen([PYTHON, "-m", *arguments], cwd=ROOT)
    while process.returncode is None:
        try:
            process.wait()
        except KeyboardInterrupt:
            continue  # the module has had the Ctrl-C too; JupyterLab asks before it stops
    if process.returncode:
        sys.exit(process.returncode)


def install(extras):
    """Install once, and again if the requirements change or the folder moves."""
    stamp = VENV / f"installed-{extras}"
    files = [(ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")]
    wanted = b"".join([bytes(ROOT), *files])
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Installing into .venv. This needs the internet, the first time only.", flush=True)
    if not any(VENV.glob("installed-*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    run("pip", "install", "--quiet", "--disable-pip-version-check", "uv")
    run("uv", "pip", "install", "-p", PYTHON, "-c", "constraints.txt", "-e", f".[{extras}]")
    stamp.write_bytes(wanted)


def main(command="lab", *arguments):
    if sys.version_info < (3, 11):  # noqa: UP036 (this file is run by whatever Python is at hand)
        sys.exit(f"labkit needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    if command not in EXTRAS:
        sys.exit(__doc__)
    install(EXTRAS[command])
    if command == "lab":
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        run("jupyterlab", "notebooks", *(["--allow-root"] if as_root else []), *arguments)
    elif command == "test":
        if arguments and arguments[0].isdigit():
            lesson = f"{arguments[0]:0>2}-"
            arguments = ("tests/lessons/test_lessons.py", "notebooks", "-k", lesson, *arguments[1:])
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # one to each worker
        run("pytest", "-q", "-n", "auto", "--maxprocesses", "4", *arguments)
    elif command == "refresh":
        run("tests.lessons.refresh", *arguments)
    else:
        run("ruff", "check", ".")
        run("ruff", "format", "--check", ".")
        run("mypy")


if __name__ == "__main__":
    main(*sys.argv[1:])
