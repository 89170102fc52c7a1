"""Install gpuedu from this folder, with no network, and open the course: python install.py

Everything goes into the folder gpuedu-workshop in your home folder, or into the one that you name after install.py.
Run it again to go on where you stopped. Your work is never replaced.
"""

# `gpuedu pack` copies this file. It runs before gpuedu is installed, and must tell an old Python that it is too old.
import argparse
import platform
import subprocess
import sys
import venv
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path.home() / "gpuedu-workshop")
    parser.add_argument("--no-launch", action="store_true", help="only install")
    given = parser.parse_args()
    pack, home = Path(__file__).resolve().parent, given.folder.resolve()

    systems = {
        "Linux x86_64": "linux",
        "Windows AMD64": "windows",
        "Darwin arm64": "mac",
        "Darwin x86_64": "intel-mac",
    }
    machine = f"{platform.system()} {platform.machine()}"
    wanted = f"{systems.get(machine, machine)}-{sys.version_info[0]}.{sys.version_info[1]}"
    versions = pack / "versions" / f"{wanted}.txt"
    if not versions.is_file():
        packed = ", ".join(sorted(path.stem for path in pack.glob("versions/*.txt")))
        sys.exit(f"This system and Python are {wanted}, and the folder has wheels only for: {packed}.")

    python = home / "env" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    installed = home / "env" / "installed.txt"
    wheel = next(pack.glob("wheels/gpuedu-*.whl"))
    stamp = f"{wanted} {wheel.name} {wheel.stat().st_size}"
    if not installed.is_file() or installed.read_text("utf-8") != stamp:
        print(f"Installing into {home}. This takes a minute or two.", flush=True)
        venv.create(home / "env", with_pip=True, symlinks=sys.platform != "win32")
        options = ["--no-index", "--no-deps", "--no-compile", "--force-reinstall", "--find-links", "wheels"]
        if subprocess.call(
            [python, "-I", "-m", "pip", "--isolated", "install", "-q", *options, "-r", versions], cwd=pack
        ):
            sys.exit(
                "The installation failed. If the stick was removed or the disk is full, mend that and try again."
            )
        installed.write_text(stamp, "utf-8")

    start = [str(python), "-I", "-m", "gpuedu", "start", str(home / "course")]
    print("Without this folder, you can open the course with:", subprocess.list2cmdline(start), flush=True)
    start += ["--course", str(pack / "course")] if (pack / "course").is_dir() else []
    start += ["--no-launch"] if given.no_launch else []
    with subprocess.Popen(start) as course:
        while True:
            try:
                sys.exit(course.wait())
            except KeyboardInterrupt:  # JupyterLab hears it too, and asks whether to stop
                continue


if __name__ == "__main__":
    main()
