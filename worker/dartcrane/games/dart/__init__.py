"""The dart game."""

from dartcrane.games.dart.screen import screen
from dartcrane.games.dart.solver import solve
from dartcrane.games.dart.steps import draw, steps
from dartcrane.games.game import Game

GAME = Game("dart", screen, solve, steps, draw)
