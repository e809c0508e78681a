"""Scores dart games."""

import numpy as np

from dartcrane.compiled import compiled
from dartcrane.games.game import END, Bytes, Integers, Texts

ZERO, NINE, STAR, ACHA = b"09*#"
LOWER_CASE = 0x20
SINGLE, TRIPLE = b"st"


def solve(dart_result: Texts) -> Integers:
    return play(dart_result.data, dart_result.size)[0]


@compiled
def play(games: Bytes, count: int) -> tuple[Integers, Integers]:
    """The results of valid games, and what each throw of the last one was finally worth."""
    results = np.empty(count, np.int64)
    points = np.empty(len(games) // 2 + 1, np.int64)  # by throw, from 1
    at = throw = 0
    # Choices are made by arithmetic, since the processor cannot guess them; and places are unsigned,
    # which spares Numba its test for counting from the end.
    for game in range(count):
        total = throw = previous = 0
        while games[np.uint64(at)] != END:
            digit = games[np.uint64(at)]
            if not ZERO <= digit <= NINE:  # a space
                at += 1
                continue
            is_ten = games[np.uint64(at + 1)] == ZERO
            number = digit - ZERO + 9 * is_ten
            area = games[np.uint64(at + 1 + is_ten)] | LOWER_CASE
            option = games[np.uint64(at + 2 + is_ten)]
            doubles, negates = option == STAR, option == ACHA
            value = number * (1 + (number - 1) * (area != SINGLE)) * (1 + (number - 1) * (area == TRIPLE))
            worth = value * (1 + doubles - 2 * negates)
            total += worth + previous * doubles
            points[np.uint64(throw)], points[np.uint64(throw + 1)] = previous * (1 + doubles), worth
            previous, throw = worth, throw + 1
            at += 2 + is_ten + (doubles | negates)
        results[game] = total
        at += 1
    return results, points[1 : throw + 1]
