"""Follows each page of the manual from top to bottom, as a reader would. docs/testing.md has the rules."""

import contextlib
import doctest
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import commands
import pytest
from pages import PAGES, ROOT, Page

BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "release"
# Names that the manual quotes and the code does not: JAX's, and those that are put together from parts.
NOT_IN_THE_CODE = {"custom_jvp", "shard_map", "my_net_run", "quantised_search_large"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.path.name)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A working directory and home that looks like a built checkout, and that commands may write to."""
    for folder in ("examples", "crates"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("target", "corpus", "artifacts"))
    (tmp_path / "target").mkdir()
    (tmp_path / "target/release").symlink_to(BUILD)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TENSORLIFT_CACHE_DIR", raising=False)


def shell(text):
    lines = [commands.runnable(line) for line in text.replace("\\\n", " ").splitlines()]
    script = "\n".join(['cc() { command cc -Wall -Wextra -Werror "$@"; }', *lines])
    path = os.pathsep.join([str(BUILD), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"HOME": os.getcwd(), "PATH": path}
    ended = subprocess.run(["sh", "-ec", script], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120)
    assert ended.returncode == 0, ended.stdout.decode()
    return ended.stdout.decode()


def python(text, scope):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(text, scope)
    return printed.getvalue()


def assert_excerpt(text, path):
    missing = {line.strip() for line in text.splitlines()} - {line.strip() for line in path.read_text().splitlines()}
    assert not missing, f"{path} lacks {missing}"


def follow(page, block, scope):
    """Does what a reader would with the block, and gives what that prints."""
    name = block.file_name
    if name and (ROOT / name).exists():
        return assert_excerpt(block.text.split("\n", 1)[1], ROOT / name)
    match block.kind:
        case "sh":
            return shell(block.text)
        case "python":
            return python(block.text, scope)
        case "rust":
            included = f'include_str!("../{page.path.relative_to(ROOT)}")'
            assert included in commands.sources(ROOT / "src"), "src/manual.rs lacks this page"
        case "mlir":
            Path(name or "block.mlir").write_text(block.text)
            shell(f"tensorlift explain --stage graph {name or 'block.mlir'}")
        case "c":
            compiles = [later for later in page.blocks if re.search(rf"^cc (?!.*pkg-config).*{name}", later.text, re.MULTILINE)]
            assert name and compiles, "a C block starts with its file's name, and a later command compiles that"
            Path(name).write_text(block.text)
        case "toml":
            assert_excerpt(block.text, ROOT / "Cargo.toml")
        case "text":
            assert "─" in block.text, "a text block is a diagram, or else the output of the block before it"
        case _:
            raise AssertionError(f"nothing tests a block of kind {block.kind!r}")


def follow_page(page):
    scope = {}
    for block in page.blocks:
        try:
            printed = follow(page, block, scope)
            if block.output is not None:
                assert doctest.OutputChecker().check_output(block.output, printed, doctest.ELLIPSIS), f"it prints:\n{printed}"
        except Exception as error:
            error.add_note(f"in the block at {page.path}:{block.line}")
            raise
    for span in page.spans:
        follow_span(span)


def follow_span(span):
    """A command in a sentence names what exists, and so does a path. It may hold placeholders, so it is not run."""
    if re.match(r"(src|docs|crates|examples|tests|benches|\.ci)/\S*$", span):
        commands.check_paths([span])
    elif started := re.match(r"tensorlift ([a-z]+)", span):
        flags = re.findall(r"--[a-z-]+", shell(f"tensorlift {started[1]} --help"))
        assert set(re.findall(r"--[a-z-]+", span)) <= set(flags), f"{span} has an unknown flag"
    elif " " in span and commands.is_slow(span):
        shell(span)


@each_page
def test_its_blocks_and_commands_work(page, checkout):
    follow_page(page)


@each_page
def test_its_links_lead_somewhere(page):
    for link in page.links:
        file, _, anchor = link.partition("#")
        target = page.path.parent / (file or page.path.name)
        assert target.exists(), link
        assert not anchor or anchor in Page(target).anchors, link


@each_page
def test_the_names_that_it_quotes_are_in_the_code(page):
    # Prose has no words like `snake_case` and `CamelCase`.
    quoted = {name for span in page.spans for name in re.findall(r"\b(?:[a-z]\w*_[a-z]\w*|[A-Z][a-z]+[A-Z]\w*)", span)}
    assert not quoted - commands.words_of_the_code() - NOT_IN_THE_CODE


def test_the_readme_lists_every_page():
    assert {f"docs/{path.name}" for path in ROOT.glob("docs/*.md")} <= set(PAGES[0].links)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```perl\nprint 1\n```", "nothing tests"),
        ("```rust,no_run\nloop {}\n```", "nothing tests"),
        ("    indented", "nothing tests"),
        ("```rust\nfn main() {}\n```", "lacks this page"),
        ("```text\nsome error\n```", "a diagram"),
        ("```python\nprint(1)\n```\n```text\n2\n```", "it prints"),
        ("```mlir\nfunc.func @main(\n```", "block.mlir:"),
        ("```c\n// main.c\nint main(void) {}\n```", "compiles that"),
        ("```c\n// main.c\nint main(void) { int idle; }\n```\n```sh\ncc main.c\n```", "unused"),
        ("```ini\n# examples/acpo/inline.acpo\nModelName=outline\n```", "lacks"),
        ("```sh\ntensorlift run absent.mlir\ntrue\n```", "absent.mlir"),
        ("```sh\nmpirun --absent\n```", "no script"),
        ("```sh\nABSENT=1 cargo test\n```", "nothing reads"),
        ("`cargo build --absent`", "unexpected argument"),
        ("`cargo bench --bench absent`", "no --bench absent"),
        ("`cargo test --test suite absent_everywhere`", "no test matches"),
        ("`pip install '.[absent]'`", "no such extra"),
        ("`benches/xla/run --absent`", "takes --absent"),
        ("`tensorlift run --absent`", "unknown flag"),
        ("`src/absent.rs`", "there is no"),
    ],
)
def test_a_faulty_page_fails(text, complaint, checkout):
    with pytest.raises(AssertionError, match=complaint):
        follow_page(Page(ROOT / "docs/faulty.md", text))
