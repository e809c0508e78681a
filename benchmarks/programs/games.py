"""The rivals' solvers: plain Python, written for speed."""

import re

_find_throws = re.compile(r"\d+[SDT][*#]?").findall
_THROWS = {
    f"{number}{bonus}{option}": (number**power * factor, option == "*")
    for number in range(11)
    for power, bonus in enumerate("SDT", 1)
    for option, factor in (("", 1), ("*", 2), ("#", -1))
}


def solve(job):
    return _dart(job["dart_result"]) if job["kind"] == "dart" else _crane(job["board"], job["moves"])


def _dart(game):
    total = previous = 0
    for throw in _find_throws(game):
        worth, is_star = _THROWS[throw]
        total += worth + previous if is_star else worth
        previous = worth
    return total


def _crane(board, moves):
    columns = [None, *(filter(None, column) for column in zip(*board))]  # noqa: B905
    basket, top, vanished = [], 0, 0
    for move in moves:
        if doll := next(columns[move], 0):
            if doll == top:
                top = basket.pop()
                vanished += 2
            else:
                basket.append(top)
                top = doll
    return vanished
