"""Decides what becomes of each shell command in the manual.

A command is run as it stands, unless it builds, installs, downloads, measures or needs a tool that `tests/run` does
without. Then `check` proves that what it names exists, or that a script in `.ci` holds the same words.
"""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from functools import cache

from pages import ROOT

# Scripts of the project that take minutes.
SCRIPTS = ("tests/", "benches/", ".ci/", "crates/fuzz/")
# Commands that a script in `.ci` must hold.
LEFT_TO_CI = re.compile(r"^(apt-get|mpirun|python -m build|cargo (add|package)) |pkg-config| (git\+)?URL\b|^cargo install .*--path")
TOOLS = ("cargo", "pip", "maturin")


def runnable(line):
    """What to run for this line. A line that cannot be run is checked, and gives nothing."""
    line = re.sub(r"\s+# .*", "", line).strip()
    # Cargo has built these already. The examples that import `hub` download a model.
    if started := re.fullmatch(r"cargo run --release(?: --example (\w+))?(?: -- (.*))?", line):
        example, arguments = started.groups("")
        if not example:
            return f"tensorlift {arguments}"
        if "mod hub" not in (ROOT / "examples" / f"{example}.rs").read_text():
            return f"target/release/examples/{example} {arguments}"
    if not is_slow(line):
        return line
    for command in line.split(" && "):
        check(command)
    return ""


def is_slow(line):
    program = re.match(r"(?:\w+=\S+ +)*(?:python3? )?(\S*)", line)[1]
    return program in TOOLS or program.startswith(SCRIPTS) or bool(LEFT_TO_CI.search(line))


def check(command):
    words = shlex.split(command)
    while "=" in words[0]:
        variable = words.pop(0).split("=")[0]
        assert f'"{variable}"' in sources(ROOT), f"nothing reads {variable}"
    if LEFT_TO_CI.search(command):
        return check_in_ci(words)
    match words:
        case ["cargo", *arguments]:
            check_cargo(arguments)
        case ["pip" | "maturin" as tool, *arguments]:
            check_flags([sys.executable, "-m", tool, *arguments])
            extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
            assert set(re.findall(r"\[(\w+)\]", command)) <= set(extras), "there is no such extra"
        case ["python" | "python3", script, *arguments] | [script, *arguments]:
            check_script(script, arguments)


def check_in_ci(words):
    """Apart from the placeholder `URL` and the user's own files, one script has every word."""
    wanted = {word.strip("$()") for word in words if "URL" not in word and word != "." and not word.endswith(".c")}
    scripts = [path.read_text() for path in ROOT.glob(".ci/*") if path.is_file()]
    held = (all(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", script) for word in wanted) for script in scripts)
    assert any(held), f"no script in .ci has all of {sorted(wanted)}"


def check_cargo(arguments):
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    check_flags(["cargo", *own])
    names = {"--features": [name for package in packages() for name in package["features"]]}
    names["-p"] = [package["name"] for package in packages()]
    for target in (target for package in packages() for target in package["targets"]):
        names.setdefault(f"--{target['kind'][0]}", []).append(target["name"])
    words = iter(own[1:])
    for word in words:
        if word in ("--features", "-p", "--bin", "--example", "--test", "--bench"):
            assert (name := next(words)) in names[word], f"there is no {word} {name}"
        elif own[0] == "test" and not word.startswith("-"):
            for part in word.split("::"):
                assert re.search(rf"(#\[test\]\s*fn|\bmod) \w*{part}", sources(ROOT)), f"no test matches {word}"
    if "--example" in own:
        check_options(arguments[len(own) + 1 :], ROOT / "examples")


def check_script(script, arguments):
    check_paths([script, *(word for word in arguments if word.startswith(SCRIPTS))])
    check_options(arguments, (ROOT / script).parent)


def check_options(arguments, folder):
    for option in (word.split("=")[0] for word in arguments if word.startswith("--")):
        field = option.removeprefix("--").replace("-", "_")
        assert re.search(rf'"{option}"|#\[arg\(.*\]\s*{field}:', sources(folder)), f"nothing in {folder} takes {option}"


def check_flags(command):
    """These tools refuse an unknown subcommand or flag before they get to `--help`."""
    ended = subprocess.run([*command, "--help"], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr


def check_paths(paths):
    for path in paths:
        assert (ROOT / path).exists(), f"there is no {path}"


@cache
def packages():
    return json.loads(subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"], cwd=ROOT))["packages"]


@cache
def words_of_the_code():
    return set(re.findall(r"\w+", sources(ROOT)))


@cache
def sources(folder):
    """The text of the project's code in a folder, without these tests and what was built or installed there."""
    if folder == ROOT / "tests/manual" or folder.name in ("target", "corpus") or (folder / "pyvenv.cfg").exists():
        return ""
    code = (".rs", ".py", ".h", ".toml", ".txt")
    children = [path for path in folder.iterdir() if not path.name.startswith(".") and (path.is_dir() or path.suffix in code)]
    return "\n".join(f"{path.name} {sources(path) if path.is_dir() else path.read_text('utf-8', 'replace')}" for path in children)
