"""A slow, literal model of the two games that shares nothing with the product, and seeded jobs."""

import itertools
import json
import random
import re

THROWS = [f"{number}{bonus}{option}" for number in range(11) for bonus in "SDT" for option in ("", "*", "#")]
BOARD = [[0, 0, 0, 0, 0], [0, 0, 1, 0, 3], [0, 2, 5, 0, 1], [4, 2, 4, 4, 2], [3, 5, 1, 3, 1]]
MOVES = [1, 5, 3, 5, 1, 2, 1, 4]


def dart(game):
    throws = re.findall(r"(\d+)([SDT])([*#]?)", game.upper())
    total = 0
    for place, (number, bonus, option) in enumerate(throws):
        worth = int(number) ** {"S": 1, "D": 2, "T": 3}[bonus]
        worth *= {"": 1, "*": 2, "#": -1}[option]
        if place + 1 < len(throws) and throws[place + 1][2] == "*":
            worth *= 2
        total += worth
    return total


def crane(board, moves):
    board = [list(row) for row in board]
    basket, vanished = [], 0
    for move in moves:
        for row in board:
            if row[move - 1]:
                basket.append(row[move - 1])
                row[move - 1] = 0
                break
        if len(basket) >= 2 and basket[-1] == basket[-2]:
            del basket[-2:]
            vanished += 2
    return vanished


def answer(job):
    """The right result, or None for one of `mixed_jobs`' bad jobs."""
    if "bad" in job:
        return None
    return dart(job["dart_result"]) if "dart_result" in job else crane(job["board"], job["moves"])


def random_dart(rng, throws=3):
    return {"dart_result": "".join(rng.choices(THROWS, k=throws))}


def random_crane(rng, height=5, width=5, most_moves=20):
    """Dolls may float, and a column may be empty."""
    cells = [0] * rng.randint(0, 3) + rng.sample(range(1, 101), rng.choice([1, 2, 3, 10]))
    board = [rng.choices(cells, k=width) for _ in range(height)]
    return {"board": board, "moves": rng.choices(range(1, width + 1), k=rng.randint(1, most_moves))}


def mixed_jobs(count, seed=0, bad_share=0.0):
    """Darts and small crane games with the ids j0, j1, ... Bad ones have the key `bad`."""
    rng = random.Random(seed)
    for number in range(count):
        if rng.random() < bad_share:
            job = rng.choice([{"dart_result": "11S2D3T"}, {"board": BOARD, "moves": [0]}, {}]) | {"bad": 1}
        else:
            job = random_dart(rng) if rng.random() < 0.7 else random_crane(rng)
        yield {"id": f"j{number}", **job}


def write_jobs(path, count, seed=0, bad_share=0.0):
    """Write JSON Lines, and return each row's right result. Long files repeat their jobs, under new ids."""
    jobs = list(mixed_jobs(min(count, 4999), seed, bad_share))
    tails = [json.dumps(job).partition(",")[2] for job in jobs]
    with path.open("w") as file:
        file.writelines(f'{{"id":"j{n}",{tail}\n' for n, tail in zip(range(count), itertools.cycle(tails)))
    return list(itertools.islice(itertools.cycle(map(answer, jobs)), count))
