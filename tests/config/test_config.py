import pytest

from config import files
from config.secrets import Secrets
from gateway.app import started
from gateway.registry import Registry
from gateway.setup import Launch
from turngate.blocks import SetupError
from turngate.principals import Role
from turngate.tools import MASK

TOKEN = "123:abcdefghijklmnop"
TELEGRAM = f'[channels.telegram]\ntoken = "{TOKEN}"\napi_url = "http://127.0.0.1:1"\n'


@pytest.fixture
def start(tmp_path):
    """Starts a gateway, which dials nothing until it is run, and returns its core and words."""

    async def start(text, registry=None, **environ):
        path, said = tmp_path / "turngate.toml", []
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        config = files.load(
            path,
            {"TURNGATE_HOME": str(tmp_path / "home"), **environ},
            Secrets(),
            system=tmp_path / "none",
        )
        async with started(config, Launch(said.append, registry=registry or Registry())) as gateway:
            return gateway.core, said

    return start


@pytest.mark.parametrize("allow", ['["7", "8"]', "[7, 8]", '[" 7 ", 8]', '"7, 8"'])
@pytest.mark.parametrize(
    "save", [str.encode, lambda s: s.replace("\n", "\r\n").encode("utf-8-sig")]
)
async def test_ids_and_files_work_however_they_were_typed_and_saved(start, allow, save):
    core, _ = await start(save(f"{TELEGRAM}allow = {allow}\n"))
    roles = [core.setup.roles.listed(f"telegram:{one}") for one in ("7", "8", "9")]
    assert roles == [Role.MEMBER, Role.MEMBER, Role.STRANGER]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[agnet]", 'agnet: unknown key. Did you mean "agent"?'),
        ('[agent]\nmodle = "x"', 'agent.modle: unknown key. Did you mean "model"?'),
        (TELEGRAM + "alow = [1]", 'channels.telegram.alow: unknown key. Did you mean "allow"?'),
        ("[channels.telegarm]", 'no channel "telegarm". Did you mean "telegram"?'),
        ('[agent]\nprovider = "opneai"', 'agent.provider: there is no provider "opneai". Did you'),
        ('[agent]\ntools = ["bash"]', 'agent.tools: there is no tool "bash". The choices are'),
        ("[channels.telegram]", "channels.telegram.token: missing. Add it under"),
        (TELEGRAM + 'allow = ["*"]', 'channels.telegram.allow: "*" would let anyone'),
        (TELEGRAM + 'owners = ["@ada"]', "channels.telegram.owners: use ids"),
        (TELEGRAM + "allow = [1.5]", "channels.telegram.allow: this must be a list of user ids"),
        ("[channels.web]\nallow = [1]", "channels.web.allow: this applies only to chat"),
        ("[channels.web]\nport = true", "channels.web.port: this cannot be true or false"),
        ("[agent]\nmax_steps = 0", "agent.max_steps: Input should be greater than 0"),
        ('agent = "x"', "agent: this must be a table"),
        ('[channels.discord]\ntoken = "${env:NOPE}"', "token: the variable NOPE is not set"),
        ('[channels.discord]\ntoken = "$TOKEN"', 'write "${env:TOKEN}"'),
        ('[channels.discord]\ntoken = "a b"', "token: it holds a space"),
        ('[channels.slack]\nbot_token = "xapp-1"\napp_token = "xoxb-1"', "begins with xoxb-"),
        ("[providers.openai]\n[providers.anthropic]", "agent.provider: missing"),
        ('[providers.openai]\nbase_url = "localhost:1"', "providers.openai"),
        ('[agent]\nworkspace = "home/state/w"', "agent.workspace: it may not be inside"),
        ("[agent]\nmodel = “x”", "not valid TOML: Invalid value (at line 2"),
        ("[hooks.déploiement]", "A name with an accent"),
        ("[agent]".encode("utf-16"), "this is not UTF-8"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
)
async def test_a_bad_file_is_named_with_its_key_and_cause(start, tmp_path, text, message):
    with pytest.raises(SetupError) as raised:
        await start(text)
    assert str(raised.value).startswith(f"{tmp_path}/turngate.toml: ")
    assert message in str(raised.value)
    assert TOKEN not in str(raised.value)


async def test_a_token_from_a_variable_is_trimmed_and_masked(start):
    core, _ = await start(TELEGRAM.replace(TOKEN, "${env:T}"), T=f"{TOKEN}\n")
    assert core.secrets.mask(f"x{TOKEN}x") == f"x{MASK}x"


@pytest.mark.parametrize(
    ("environ", "words"),
    [
        ({}, "Model: none"),
        ({"OPENAI_API_KEY": "k"}, "from openai, since OPENAI_API_KEY is set"),
        ({"OPENAI_API_KEY": "k", "ANTHROPIC_API_KEY": "k"}, "since ANTHROPIC_API_KEY is set"),
    ],
)
async def test_with_no_provider_named_it_says_which_key_it_took(start, environ, words):
    _, said = await start(TELEGRAM, **environ)
    assert words in said[0]


async def test_the_state_is_private_and_the_default_workspace_empty(start, tmp_path):
    await start(TELEGRAM)
    assert {(tmp_path / one).stat().st_mode & 0o777 for one in ("home", "home/state")} == {0o700}
    assert list((tmp_path / "home/workspace").iterdir()) == []


def test_a_floor_can_be_neither_shadowed_nor_removed():
    with pytest.raises(ValueError, match="cannot be replaced"):
        Registry().add("provider", "none", "elsewhere:BLOCK")
    with pytest.raises(ValueError, match="cannot be removed"):
        Registry().remove("provider", "none")


async def test_a_removed_block_reverts_to_the_floor_with_a_notice(start, caplog):
    text, registry = f'{TELEGRAM}[agent]\nprovider = "Extra"\n[providers.extra]', Registry()
    registry.add("provider", "extra", "agent.providers.openai:BLOCK")
    assert (await start(text, registry))[0].harness.agents[""].provider == "extra"
    assert (await start(text))[0].harness.agents[""].provider == "none"
    assert '"extra" is no longer installed' in caplog.text


async def test_a_removed_store_stops_the_start(start):
    (registry := Registry()).remove("event_store", "memory")
    with pytest.raises(SetupError, match=r"store\.kind"):
        await start('[store]\nkind = "memory"', registry)
