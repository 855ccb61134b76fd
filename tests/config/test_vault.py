import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from config.vault import PASSPHRASE_VARIABLE
from turngate.blocks import SetupError
from turngate.tools import MASK

VALUE = "a-value-that-nobody-may-see"


def test_a_reference_is_replaced_at_any_depth_and_masked_from_then_on(machine):
    machine.vault.set("KEY", f" {VALUE}\nline two")
    config = machine.load(user='[lend.A]\nvalue = ["<${vault:KEY}>"]')
    assert config.reader.expand("lend", config.lend) == {"A": {"value": [f"< {VALUE}\nline two>"]}}
    assert config.reader.secrets.mask(VALUE) == MASK


def test_the_files_are_private_and_the_state_holds_neither_key_nor_plain_text(machine):
    machine.vault.set("SOME_NAME", VALUE)
    key, sealed = machine.places.vault_key, machine.vault_file.read_bytes()
    assert {one.stat().st_mode & 0o777 for one in (key, machine.vault_file)} == {0o600}
    assert machine.places.state.stat().st_mode & 0o777 == 0o700
    assert not any(part in sealed for part in (b"SOME_NAME", VALUE.encode(), key.read_bytes()))
    assert not key.is_relative_to(machine.places.home)
    assert key in machine.load().paths


@pytest.mark.parametrize(
    ("name", "hint"), [("api_kye", 'Did you mean "API_KEY"'), ("ZZZ", "turngate vault set ZZZ")]
)
def test_a_missing_name_is_reported_with_its_file_and_key(machine, name, hint):
    machine.vault.set("API_KEY", VALUE)
    with pytest.raises(SetupError, match=f"{machine.user}: agent.model: .*{hint}"):
        machine.load(user=f'agent.model = "${{vault:{name}}}"')


def test_instructions_cannot_carry_a_secret_to_the_model(machine):
    machine.vault.set("KEY", VALUE)
    with pytest.raises(SetupError, match="cannot hold a secret"):
        machine.load(user='agent.instructions = "Use ${vault:KEY}"')


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda key, _: key.write_bytes(bytes(32)), "wrong key"),
        (lambda key, _: key.write_bytes(b"short"), "vault.key, is damaged"),
        (lambda key, _: key.unlink(), "vault.key, is missing"),
        (lambda _, vault: vault.write_bytes(vault.read_bytes()[:-1]), "it is damaged"),
        (lambda _, vault: vault.write_bytes(b""), "it is damaged"),
    ],
)
def test_a_vault_that_cannot_be_opened_says_why_and_is_not_overwritten(machine, harm, message):
    machine.vault.set("KEY", VALUE)
    harm(machine.places.vault_key, machine.vault_file)
    before = machine.vault_file.read_bytes()
    with pytest.raises(SetupError, match=message):
        machine.vault.set("OTHER", VALUE)
    assert machine.vault_file.read_bytes() == before


def test_a_passphrase_takes_the_place_of_the_key_file(machine, monkeypatch):
    monkeypatch.setenv(PASSPHRASE_VARIABLE, "correct horse battery")
    machine.vault.set("KEY", VALUE)
    assert machine.vault.get("KEY") == VALUE
    assert not machine.places.vault_key.exists()
    assert machine.load().reader.secrets.mask("correct horse battery") == MASK
    for passphrase, message in [("wrong", "wrong key"), ("", "made with a passphrase")]:
        monkeypatch.setenv(PASSPHRASE_VARIABLE, passphrase)
        with pytest.raises(SetupError, match=message):
            machine.vault.get("KEY")


def test_writers_at_the_same_time_lose_nothing(machine):
    names = [f"N{number}" for number in range(8)]
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: machine.vault.set(name, VALUE), names))
    assert machine.vault.names() == names


def test_without_a_vault_its_library_is_not_imported():
    code = "import sys, config.files; sys.exit('cryptography' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
