"""The dart game."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

ZERO, NINE, SINGLE, DOUBLE, TRIPLE, STAR, ACHA, END = b"09SDT*#;"


@njit(cache=True)
def solve_darts(games: NDArray[np.uint8], count: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Score `count` games, each in upper case and ended by a semicolon.

    Returns the results, and what each throw of the last game was finally worth.
    """
    results = np.empty(count, np.int64)
    points = np.empty(len(games), np.int64)
    game = throws = last_throws = number = 0
    for letter in games:
        if ZERO <= letter <= NINE:
            number = number * 10 + letter - ZERO
        elif letter in (SINGLE, DOUBLE, TRIPLE):
            points[throws] = (
                number * (1 if letter == SINGLE else number) * (number if letter == TRIPLE else 1)
            )
            throws += 1
            number = 0
        elif letter == STAR:
            points[throws - 1] *= 2
            if throws > 1:
                points[throws - 2] *= 2
        elif letter == ACHA:
            points[throws - 1] *= -1
        elif letter == END:
            results[game] = 0
            for throw in range(throws):
                results[game] += points[throw]
            game += 1
            last_throws, throws = throws, 0
    return results, points[:last_throws]
