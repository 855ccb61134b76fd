"""The kernel. Work happens in one way only: event → reducer → effect → driver → event.

Pure, with no I/O, clock or randomness:

    state     what a session knows
    reducer   how each event changes that
    effects   the outside work that a state calls for
    steps     which facts follow from a request, an outcome or a restart

Around them, `session` commits the facts and runs the effects through `drivers`, `history` reads
the log back, and `harness` keeps one Session object for each session in use.
"""
