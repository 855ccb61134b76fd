import pytest

from gateway.processes import MAX_OUTPUT_BYTES
from turngate.blocks import SetupError
from turngate.tools import MASK, ToolError

TOKEN = "QZQZQZQZ-dummy-XJXJXJXJ"
LEND = f'[lend.TOKEN]\nvalue = "{TOKEN}"\n'


async def test_only_the_call_that_borrows_a_secret_has_it(site, kind):
    site.configure(f'{LEND}[isolation]\nkind = "{kind}"')
    borrowed = await site.sh("echo $TOKEN", secrets=["TOKEN"])
    assert (borrowed, site.config.reader.secrets.mask(borrowed)) == (TOKEN, MASK)
    assert TOKEN not in await site.sh("env")


async def test_a_secret_is_not_on_the_command_line_of_the_sandbox(site):
    site.sandbox(LEND)
    line = await site.sh("cat /proc/1/cmdline", secrets=["TOKEN"])
    assert "--unshare-all" in line
    assert TOKEN not in line


def test_the_model_and_the_card_get_only_names(site):
    site.configure(LEND)
    assert "TOKEN (shell)" in site.isolation.instructions()
    assert TOKEN not in site.isolation.instructions()
    intent = site.tool().inspect('{"command": "ls", "secrets": ["B", "A", "B"]}', None)
    assert (intent.title, intent.secrets) == ("Run a command with the secrets A, B", ("A", "B"))


@pytest.mark.parametrize("config", ["", f'{LEND}tool = "read"'])
async def test_a_secret_that_is_not_lent_to_the_tool_is_refused(site, config):
    site.configure(config)
    with pytest.raises(ToolError, match="No secret 'TOKEN' is lent to shell"):
        site.check(site.tool(), command="true", secrets=["TOKEN"])
    with pytest.raises(ToolError, match="No secret"):
        await site.sh("true", secrets=["TOKEN"])


def test_a_known_secret_cannot_be_passed_to_every_command(site):
    site.configure(f'{LEND}[isolation]\nenvironment = ["KEY"]', KEY=TOKEN)
    with pytest.raises(ToolError, match="KEY holds a secret"):
        site.check(site.tool(), command="true")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('[lend.A]\nvalue = "short"', "too short to be masked"),
        ("[lend.A]", "missing"),
        (LEND.replace("TOKEN", "A-B"), "name it as a variable"),
        (LEND.replace("TOKEN", "PATH"), "Choose another name"),
        (f'{LEND}tool = "shel"', 'Did you mean "shell"'),
    ],
)
def test_a_loan_that_cannot_work_stops_the_start(site, config, message):
    with pytest.raises(SetupError, match=message):
        site.configure(config)


async def test_the_cut_in_a_long_output_shows_no_part_of_a_secret(site):
    site.configure(LEND)
    end = f"head -c {MAX_OUTPUT_BYTES // 2 - len(TOKEN) // 2} /dev/zero"
    output = await site.sh(f"{end}; printf %s $TOKEN $TOKEN; {end}", secrets=["TOKEN"])
    assert "left out" in output
    assert not set("QZXJ") & set(output)


async def test_a_cut_line_and_a_search_show_no_part_of_a_secret(site):
    site.configure(LEND)
    site.put("work/a", f"{'.' * 9990}{TOKEN}{'.' * 90}needle{'.' * 900}")
    assert "QZ" not in await site.call(site.tool("read"), path="a")
    assert "XJ" not in await site.call(site.tool("grep"), pattern="needle")
    assert await site.call(site.tool("grep"), pattern="QZQZ") == "(no matches)"
