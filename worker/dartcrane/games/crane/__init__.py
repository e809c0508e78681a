"""The crane game."""

from dartcrane.games.crane.screen import screen
from dartcrane.games.crane.solver import solve
from dartcrane.games.crane.steps import draw, steps
from dartcrane.games.game import Game

GAME = Game("crane", screen, solve, steps, draw)
