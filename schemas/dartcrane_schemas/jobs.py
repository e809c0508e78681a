"""The games that there are."""

from dartcrane_schemas.base import MODELS as MODELS
from dartcrane_schemas.dart import DartJob as DartJob  # isort: split

from dartcrane_schemas.crane import CraneJob as CraneJob

Job = DartJob | CraneJob
