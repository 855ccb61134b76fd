import pytest

from permissions.workspace import Folder
from turngate.tools import ToolError


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "work"
    (root / "state").mkdir(parents=True)
    (root / "src").mkdir()
    (root / "turngate.toml").touch()
    (root / "notes.txt").touch()
    (tmp_path / "outside.txt").touch()
    return root


@pytest.fixture
def folder(root):
    return Folder(root, [root / "state", root / "turngate.toml", root / "later.toml"])


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("", "."),
        ("notes.txt", "notes.txt"),
        ("src/../notes.txt", "notes.txt"),
        ("../work/new/file", "new/file"),
        ("~$draft.docx", "~$draft.docx"),
        ("statement.txt", "statement.txt"),
    ],
)
def test_paths_inside_resolve(folder, root, path, expected):
    assert folder.resolve(path) == root / expected
    assert folder.resolve(str(root / path)) == root / expected


@pytest.mark.parametrize("path", ["..", "../outside.txt", "../work-2/a", "/", "new/../../a"])
def test_paths_outside_are_refused(folder, path):
    with pytest.raises(ToolError, match="outside the workspace"):
        folder.resolve(path)


def test_a_tilde_means_home(folder, root, monkeypatch):
    monkeypatch.setenv("HOME", str(root.parent))
    assert folder.resolve("~/work/notes.txt") == root / "notes.txt"
    with pytest.raises(ToolError, match="outside the workspace"):
        folder.resolve("~/outside.txt")


@pytest.mark.parametrize(
    ("target", "path"),
    [("../outside.txt", "link"), ("../missing", "link"), ("..", "link/new"), ("..", "link/../a")],
)
def test_links_that_lead_outside_are_refused(folder, root, target, path):
    (root / "link").symlink_to(target)
    with pytest.raises(ToolError, match="outside the workspace"):
        folder.resolve(path)


@pytest.mark.parametrize("target", ["notes.txt", "missing.txt"])
def test_links_that_stay_inside_are_followed(folder, root, target):
    (root / "link").symlink_to(target)
    assert folder.resolve("link") == root / target


@pytest.mark.parametrize("path", ["loop", "loop/a", "loop/../exit/a", "no/../loop/../exit/a"])
def test_a_loop_of_links_hides_nothing(folder, root, path):
    (root / "loop").symlink_to("loop")
    (root / "exit").symlink_to("..")
    with pytest.raises(ToolError):
        folder.resolve(path)


def test_the_root_may_itself_be_a_link(root, tmp_path):
    (tmp_path / "alias").symlink_to(root)
    folder = Folder(tmp_path / "alias", [])
    assert folder.root == root
    assert folder.resolve(str(tmp_path / "alias/a")) == root / "a"


@pytest.mark.parametrize(
    "path",
    ["a\0b", "\ud800", "x" * 300, "d/" * 3000, "notes.txt/a"],
    ids=["nul", "surrogate", "long name", "long path", "file as folder"],
)
def test_impossible_paths_are_refused(folder, path):
    with pytest.raises(ToolError, match="cannot be used"):
        folder.resolve(path)


@pytest.mark.parametrize(
    "path", ["state", "state/new/a", "turngate.toml", "later.toml", "LATER.toml", "soft/a", "hard"]
)
def test_our_own_files_are_off_limits_under_any_name(folder, root, path):
    (root / "soft").symlink_to("state")
    (root / "hard").hardlink_to(root / "turngate.toml")
    with pytest.raises(ToolError, match="off limits"):
        folder.resolve(path)


def test_another_case_is_off_limits_exactly_where_it_names_the_same_folder(folder, root):
    if (root / "STATE").exists():
        with pytest.raises(ToolError, match="off limits"):
            folder.resolve("STATE/a")
    else:
        assert folder.resolve("STATE/a") == root / "STATE/a"


def test_a_workspace_under_an_off_limits_folder_is_refused_whole(root):
    with pytest.raises(ToolError, match="off limits"):
        Folder(root, [root.parent]).resolve("notes.txt")


@pytest.mark.parametrize(
    "path",
    [
        *(".env", ".ENV", "app/.env.local", "prod.env", ".envrc", "id_ed25519", "tls/server.key"),
        *(".netrc", ".npmrc", ".git-credentials", ".git/config", ".docker/config.json"),
        *(".ssh", ".ssh/config", ".aws/sso/cache/a.json", ".gnupg/key.example"),
    ],
)
def test_credentials_are_sensitive(folder, path):
    assert folder.is_sensitive(folder.resolve(path))


@pytest.mark.parametrize(
    "path",
    [".", ".env.example", ".env.local.sample", "id_rsa.pub", "env.py", "config", ".env/bin/python"],
)
def test_templates_and_ordinary_files_are_not_sensitive(folder, path):
    assert not folder.is_sensitive(folder.resolve(path))


def test_an_innocent_link_to_credentials_is_sensitive(folder, root):
    (root / "readme").symlink_to(".env")
    assert folder.is_sensitive(folder.resolve("readme"))


def test_the_file_behind_a_dotenv_link_is_sensitive(folder, root):
    (root / "src/dev").touch()
    (root / ".env").symlink_to("src/dev")
    assert folder.is_sensitive(folder.resolve("src/dev"))
    assert not folder.is_sensitive(folder.resolve("notes.txt"))


@pytest.mark.parametrize("place", ["uploads", "work/state/uploads"])
def test_a_lent_file_resolves_but_nothing_around_it(tmp_path, root, place):
    (uploads := tmp_path / place).mkdir()
    for name in ("mine", "theirs"):
        (uploads / name).touch()
    folder = Folder(root, [root / "state"], [uploads / "mine"])
    assert folder.resolve(str(uploads / "mine")) == uploads / "mine"
    for path in ("", "theirs", "mine/below", "mine/../theirs", "../mine"):
        with pytest.raises(ToolError):
            folder.resolve(f"{uploads}/{path}")


def test_a_file_may_be_lent_through_a_linked_folder(tmp_path, root):
    (tmp_path / "home").symlink_to(root / "state")
    folder = Folder(root, [root / "state"], [tmp_path / "home/mine"])
    assert folder.resolve(str(tmp_path / "home/mine")) == root / "state/mine"


def test_a_link_in_the_place_of_a_lent_file_lends_nothing(root):
    (lent := root / "state/mine").symlink_to(root / "state/database")
    with pytest.raises(ToolError, match="off limits"):
        Folder(root, [root / "state"], [lent]).resolve(str(lent))
