import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from config.editing import Change, changed, edit
from turngate.blocks import SetupError

FILE = """\
# café
[channels.Telegram]  # mine
token = '${env:TOKEN}'
owners = [1001]  # me

[agent]
model   = "old"  # cheap
"""
OWNERS = ("channels", "telegram", "owners")


def accept(draft):
    pass


@pytest.mark.parametrize(("mark", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_all_that_is_not_changed_stays_byte_for_byte(mark, ending):
    changes = [
        Change(("agent", "model"), "new"),
        Change(("agent", "max_steps"), 5, "why"),
        Change(OWNERS, ["1001", "7"], extends=True),
    ]
    after = FILE.replace("old", "new").replace("1001", '1001, "7"') + "max_steps = 5  # why\n"
    before, after = ((mark + text.replace("\n", ending)).encode() for text in (FILE, after))
    assert changed(Path(), before, changes) == after


@pytest.mark.parametrize(
    "text",
    [
        'channels.telegram.token = "t"',
        'channels = {telegram = {token = "t"}}',
        '[channels]\ntelegram.token = "t"',
        '[channels.telegram]\ntoken = "t"\n[agent]\n[channels.web]',
    ],
)
def test_a_table_may_be_written_in_any_way(text):
    changes = [Change(OWNERS, ["7"], "why"), Change(("channels", "slack", "pace"), False)]
    channels = tomllib.loads(changed(Path(), text.encode(), changes).decode())["channels"]
    assert channels["telegram"] == {"token": "t", "owners": ["7"]}
    assert channels["slack"] == {"pace": False}


def test_edits_at_the_same_time_all_persist(tmp_path):
    path, ids = tmp_path / "config.toml", [*map(str, range(8))]
    with ThreadPoolExecutor(8) as pool:
        assert all(
            pool.map(lambda one: edit(path, [Change(OWNERS, [one], extends=True)], accept), ids)
        )
    assert sorted(tomllib.loads(path.read_text())["channels"]["telegram"]["owners"]) == ids


def test_a_link_to_the_file_stays_a_link(tmp_path):
    (real := tmp_path / "real.toml").write_text(FILE)
    (link := tmp_path / "config.toml").symlink_to(real)
    edit(link, [Change(("agent", "model"), "new")], accept)
    assert link.is_symlink() and '"new"' in real.read_text()


def test_a_key_below_a_plain_value_is_refused():
    with pytest.raises(SetupError, match="model is not a table"):
        changed(Path(), FILE.encode(), [Change(("agent", "model", "size"), 1)])
