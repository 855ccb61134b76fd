import io
import tarfile
from asyncio import to_thread

import pytest

from config.places import Places
from config.vault import Vault
from gateway.operations import rewinding
from gateway.schedules import book
from permissions.audit.trail import Trail
from session import index
from session.stores.memory import MemoryStore
from session.stores.sqlite import SqliteStore
from turngate.blocks import SetupError
from turngate.tools import Timing


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.tar.gz"


@pytest.fixture
async def saved(command, state, file):
    state.mkdir(parents=True)
    await (store := SqliteStore()).open(state)
    await store.close()
    command("backup", file)


async def test_a_backup_of_a_running_gateway_comes_back(
    bot, chat, installation, command, state, file
):
    room, places = chat.direct(), Places.find(installation.environ)
    Vault(places, {}).set("NAME", "a value that is secret")
    await bot.ask(room, "before", "kept", files={"notes.txt": b"notes"})
    await bot.settled()
    assert "key is not in it" in await to_thread(command, "backup", file)
    assert file.stat().st_mode & 0o777 == 0o600
    await bot.ask(room, "after", "lost")
    with pytest.raises(SetupError, match="is running"):
        await to_thread(command, "restore", file)
    await bot.stop()
    (state / "service.env").write_text("A=1")
    Vault(places, {}).remove("NAME")
    await to_thread(command, "restore", file)

    assert Vault(places, {}).get("NAME") == "a value that is secret"
    assert [path.read_bytes() for path in state.glob("uploads/*/*")] == [b"notes"]
    assert (state / "service.env").read_text() == "A=1"
    assert len([*state.parent.glob("state.before-*/turngate.db")]) == 1
    await bot.start()
    await bot.ask(room, "again", "fine")
    assert [text.split()[0] for text in await bot.heard(3)] == ["before", "kept", "again"]


async def test_what_was_open_or_granted_in_a_backup_does_not_run_again(
    bot, chat, installation, command, state, file
):
    other = chat.direct("teammate")
    await chat.press(await bot.propose(other, "touch a"), "Allow for session", user="teammate")
    await bot.sees(other, "echo:")
    card = await bot.propose(room := chat.direct())
    await to_thread(command, "backup", file)
    await chat.press(card, "Allow")
    await bot.sees(room, "echo:")
    await bot.stop()
    assert "may have been done: 1" in await to_thread(command, "restore", file)

    await bot.start()
    await bot.sees(room, "restored from a backup")
    store = installation.core.store
    assert not await index.unfinished(store)
    assert not await index.grants(store)
    await bot.ask(room, "well?", "well")
    assert "may have run since" in str(bot.model.requests[-1].messages)
    assert bot.runs() == 1
    await bot.stop()
    assert Trail(state).verify().seq


async def test_a_firing_between_the_backup_and_the_restore_is_not_made_again():
    store, day = MemoryStore(), 24 * 3600
    timings = {
        "daily": Timing(cron="0 0 * * *", timezone="UTC"),
        "past": Timing(at="1970-01-02 00:00", timezone="UTC"),
        "to-come": Timing(at="1970-01-10 00:00", timezone="UTC"),
    }
    for name, timing in timings.items():
        await book.add(store, book.Schedule(name, "go", timing, "slack/C1"), 0)
    await rewinding.make_safe(store, 2.5 * day)
    due = {one.name: one.due / day for one in await book.listing(store)}
    assert due == {"daily": 3, "to-come": 9}


@pytest.mark.parametrize(
    "spoil",
    [lambda data: data[:-5], lambda data: data[:-8] + bytes(4) + data[-4:], lambda _: b"text"],
)
def test_a_damaged_backup_changes_nothing(saved, command, state, file, spoil):
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(SetupError, match="not a usable backup"):
        command("restore", file)
    assert [*state.parent.iterdir()] == [state]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("uploads/../../../outside", tarfile.REGTYPE),
        ("{folder}/outside", tarfile.REGTYPE),
        ("uploads", tarfile.SYMTYPE),
        ("service.env", tarfile.REGTYPE),
        ("turngate.db", tarfile.REGTYPE),
    ],
)
def test_an_archive_that_no_backup_made_is_refused(saved, command, state, file, name, kind):
    member = tarfile.TarInfo(name.format(folder=state.parent))
    member.type, member.linkname = kind, str(state.parent)
    with tarfile.open(file, "w:gz") as tar:
        tar.addfile(member, io.BytesIO())
    with pytest.raises(SetupError, match="not a usable backup"):
        command("restore", file)
    assert [*state.parent.iterdir()] == [state]


def test_a_backup_may_not_overwrite_the_state(saved, command, state):
    with pytest.raises(SetupError, match="may not be inside"):
        command("backup", state / "turngate.db")
