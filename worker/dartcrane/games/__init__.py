"""A folder for each game, named for its kind, with its screen, its solver and its steps."""

from importlib import import_module

from dartcrane.games.game import Game
from dartcrane_schemas.jobs import MODELS

GAMES: tuple[Game, ...] = tuple(import_module(f"{__name__}.{kind}").GAME for kind in MODELS)
