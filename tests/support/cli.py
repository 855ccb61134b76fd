from gateway.cli import make_parser


def parsed(*words):
    """What a command is given when a person types these words."""
    return make_parser().parse_args([str(word) for word in words])
