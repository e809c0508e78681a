"""Other ways to spell a job. Each is an `edit` of a workload."""


def shuffled(job, rng):
    fields = [
        *job.items(),
        ("author", rng.choice(("Kim", "Lee", "Park"))),
        ("tags", ["week", rng.randint(1, 9)]),
    ]
    return dict(rng.sample(fields, len(fields)))


def seldom_spoiled(job, rng):
    return spoiled(job, rng) if rng.random() < 0.01 else job


def spoiled(job, rng):
    """One fault, of several sorts, in a job that keeps its size."""
    if job["kind"] == "dart":
        game = job["dart_result"]
        bad_games = ("11" + game.lstrip("0123456789"), game[:-1] + "X", game + "1S", 37)
        fault = {"dart_result": rng.choice(bad_games)}
    else:
        (*rows, last), moves = job["board"], job["moves"]
        fault = rng.choice(
            (
                {"moves": [*moves[:-1], 0]},
                {"moves": [*moves[:-1], "3"]},
                {"board": [*rows, [*last[:-1], 101]]},
                {"board": [*rows, last[:-1]]},
            )
        )
    return job | fault | {"bad": 1}
