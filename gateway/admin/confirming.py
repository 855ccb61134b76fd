"""The question before a command does what cannot be taken back."""

from turngate.blocks import SetupError


def agrees(question: str, deed: str) -> bool:
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        raise SetupError(f"Nobody answered. To {deed} without a question, add --yes.") from None
