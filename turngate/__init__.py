"""The contract: the data that every part shares, and one Protocol for each kind of block.

It needs only the standard library, and it is all that a block may import.
"""
