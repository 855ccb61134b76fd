"""Commands about who and what is allowed. Each does its work ahead, and returns its reply."""

from gateway import people
from gateway.approvals import gate, newcomers
from gateway.commands.said import Invocation
from gateway.text.literals import code, escape
from permissions import pairing
from session import index, steps
from session.transaction import Origin
from turngate.principals import Principal, Role
from turngate.stores import Write

ID_CHARS = 6


async def approvals(call: Invocation) -> str:
    """Cards go to the asker's direct chat, since this room may not be one that should see them."""
    core, message, count = call.core, call.said.message, 0
    me, names = message.sender.account, await people.names(core, message.sender)
    for session_id in await index.unfinished(core.store):
        session = await core.harness.open(session_id)
        for approval in session.state.approvals:
            terms, key = approval.request.terms, approval.request.approval_id
            concerned = {"owners", approval.asker.account, *terms.approvers, *terms.notify}
            if names & concerned and await gate.may_allow(core, message.sender, terms):
                origin = Origin(message.sender.issuer, message.id, message.sender)
                await session.submit(lambda tx, key=key: steps.route(tx, key, [me]), origin)  # type: ignore[misc]
                count += 1
    if not count:
        return "Nothing is waiting for you."
    return f"Waiting for you: {count}." + (
        "" if message.address.direct else " See our direct chat."
    )


async def grants(call: Invocation) -> str:
    given = await gate.grants_for(call.core, call.session.state.line)
    lines = [f"- {code(short_id(key))} {escape(summary(key, one))}" for key, one in given.items()]
    return "\n".join([*lines, "\n`/revoke ID` ends one."]) if lines else "No grants hold here."


async def revoke(call: Invocation) -> str:
    core, subject, by = call.core, call.argument, call.said.message.sender
    if ":" in subject:
        if call.said.role < Role.OWNER:
            return "Only an owner may turn someone away."
        linked = core.setup.roles.accounts(subject)
        was_paired = [await pairing.revoke(core.store, account) for account in linked]
        await core.setup.audit.note("Revoked", by, subject)
        if await people.role(core, Principal.of(subject), fresh=True):
            return f"The config still admits {code(subject)}. Change it there, and reload it."
        return (
            f"{code(subject)} is no longer admitted."
            if any(was_paired)
            else "Nobody has that account."
        )
    given = await gate.grants_for(core, call.session.state.line)
    if not (keys := [key for key in given if short_id(key) == subject.lower()]):
        return "Write `/revoke ID` with an id from `/grants`, or `/revoke CHANNEL:USER`."
    await core.store.commit([Write(index.GRANTS, key, None) for key in keys])
    await core.setup.audit.note("GrantRevoked", by, given[keys[0]].grant.description)
    return f"Revoked: {escape(given[keys[0]].grant.description)}"


async def pair(call: Invocation) -> str:
    match call.argument.lower().split():
        case [pairing_code, *rest] if rest in ([], ["guest"]):
            owner, role = call.said.message.sender, "guest" if rest else "member"
            return (
                await newcomers.decide(call.core, pairing_code, role, owner) or "They are admitted."
            )
    paired = [one for one in await pairing.everyone(call.core.store) if one.role]
    lines = [
        f"- {escape(e.person.name)} {code(e.person.account)}, {e.role.name.lower()}" for e in paired
    ]
    return "\n".join([*lines, "\n`/pair CODE` admits someone, and `/pair CODE guest` as a guest."])


def summary(key: str, given: index.Given) -> str:
    scope = "always" if key.startswith(index.ALWAYS) else "for a session"
    return f"{given.grant.description} ({scope}, by {given.giver.name})"


def short_id(key: str) -> str:
    return key.partition("/")[2][:ID_CHARS]
