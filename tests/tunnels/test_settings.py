import pytest

from tests.tunnels.world import TOKEN
from turngate.blocks import SetupError

SSH = {"provider": "ssh", "host": "127.0.0.1", "url": "bot.example.test", "remote_port": 8080}
MANUAL = {"provider": "manual", "url": "bot.example.test", "port": 8080}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"provider": "ngork"}, "tunnel.provider: .*ngrok"),
        ({"provider": "ngrok"}, "tunnel.token: missing.*NGROK_AUTHTOKEN"),
        ({"port": 70000}, "tunnel.port"),
        ({"url": "bot.example.test"}, "tunnel.url: unknown key"),
        ({**MANUAL, "port": 0}, "tunnel.port: missing"),
        ({**MANUAL, "url": "http://bot.example.test"}, "tunnel.url: .*https://"),
        ({**MANUAL, "url": "https://me:password@bot.example.test"}, "tunnel.url: write only"),
        ({**MANUAL, "url": "bot.example.test:port"}, "tunnel.url: write only"),
        ({"provider": "cloudflared", "token": TOKEN}, "both token and url"),
        ({"provider": "cloudflared", "token": TOKEN, "url": "a.test"}, "tunnel.port: missing"),
        ({**SSH, "remote_port": 0}, "set remote_port"),
        ({**SSH, "host": "-oStrictHostKeyChecking=no"}, "tunnel.host"),
        ({**SSH, "user": "me -v"}, "tunnel.user"),
        ({**SSH, "known_hosts": '/one" "/two'}, "tunnel.known_hosts"),
        ({**SSH, "identity": "relative"}, "tunnel.identity"),
    ],
)
def test_a_mistake_names_its_key(world, table, cause):
    with pytest.raises(SetupError, match=cause):
        world.configure(table)


def test_wiring_differs_only_when_the_settings_do(world):
    wiring = world.configure(MANUAL).wiring
    retyped = {**MANUAL, "provider": " Manual ", "url": "HTTPS://Bot.Example.test/"}
    assert world.configure(retyped).wiring == wiring
    assert world.configure({**MANUAL, "port": 8081}).wiring != wiring
    assert world.configure({**MANUAL, "url": "other.example.test"}).wiring != wiring
