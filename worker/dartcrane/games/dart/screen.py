"""Which dart jobs are plainly valid."""

from dartcrane.games.game import Mask, Texts
from dartcrane.games.screens import matching
from dartcrane_schemas.dart import game_pattern


def screen(dart_result: Texts, relaxed: bool) -> Mask:
    return matching(dart_result, game_pattern(relaxed))
