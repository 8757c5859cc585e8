"""The programs of `movement.py`, with data constructs and map types that show which side holds what."""

import movement


def generate(seed: int) -> str:
    return movement.generate(seed, sees_copies=True)
