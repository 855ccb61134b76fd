import pytest

from agent.tools.glob import MAX_PATHS
from turngate.tools import ToolError


@pytest.fixture(autouse=True)
def project(tools, tmp_path):
    for name in [
        "a.py",
        ".b.md",
        "src/c.py",
        "src/lib/d.py",
        "src/node_modules/e.py",
        "state/f.py",
    ]:
        tools.put(name)
    (tmp_path / "outside.py").touch()
    (tools.root / "exit").symlink_to("..")
    (tools.root / "exit.py").symlink_to("../outside.py")
    (tools.root / "src/again").symlink_to("..")


@pytest.mark.parametrize(
    ("arguments", "paths"),
    [
        ({"pattern": "*"}, ".b.md a.py src/"),
        ({"pattern": "*/"}, "src/"),
        ({"pattern": "./*.{py,md}"}, ".b.md a.py"),
        ({"pattern": "*/*.py"}, "src/c.py"),
        ({"pattern": "**/*.py"}, "a.py src/c.py src/lib/d.py"),
        ({"pattern": "src/c.py"}, "src/c.py"),
        ({"pattern": "lib/*", "path": "src"}, "src/lib/d.py"),
        ({"pattern": "**/node_modules/*.py"}, "src/node_modules/e.py"),
        ({"pattern": "*", "path": "src/node_modules"}, "src/node_modules/e.py"),
        ({"pattern": "*/../../*"}, "(no matches)"),
    ],
)
async def test_matches_are_listed_from_the_root(tools, arguments, paths):
    assert (await tools.run("glob", **arguments)).replace("\n", " ") == paths


async def test_a_pattern_may_be_absolute(tools):
    assert await tools.run("glob", pattern=f"{tools.root}/src/*.py") == "src/c.py"


@pytest.mark.parametrize("pattern", ["../*", "/*", "~/*", "exit/*", "state/*"])
def test_a_pattern_cannot_lead_out_of_bounds(tools, pattern):
    with pytest.raises(ToolError, match=r"outside|off limits"):
        tools.inspect("glob", pattern=pattern)


async def test_results_are_bounded(tools):
    for number in range(MAX_PATHS + 1):
        tools.put(f"many/{number}")
    *paths, note = (await tools.run("glob", pattern="many/*")).splitlines()
    assert len(paths) == MAX_PATHS
    assert "more results" in note


async def test_braces_cannot_expand_without_bound(tools):
    with pytest.raises(ToolError, match="alternatives"):
        await tools.run("glob", pattern="{1..999999999}")
