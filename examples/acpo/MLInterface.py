"""Becomes `tensorlift serve`. LLVM's ACPO client starts this file by name, from the folder $ACPO_DIR."""

import os
import shutil
import sys


def main() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    checkout = os.path.join(os.path.dirname(os.path.realpath(__file__)), "..", "..", "target", "release")
    name = os.environ.get("TENSORLIFT") or "tensorlift"
    program = shutil.which(name, path=os.pathsep.join([folder, *os.get_exec_path(), checkout]))
    if program is None:
        sys.exit(f"error: cannot find {name}: put it in {folder} or on PATH, or set TENSORLIFT to its path")
    # One thread, because a parallel build has a server for each core already.
    os.execv(program, [program, "serve", "--threads=1", "--root", folder, *sys.argv[1:]])


if __name__ == "__main__":
    main()
