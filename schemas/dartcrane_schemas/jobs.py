"""The games that there are. Messages name them in the order of these imports."""

# isort: off
from dartcrane_schemas.base import MODELS as MODELS
from dartcrane_schemas.dart import DartJob as DartJob
from dartcrane_schemas.crane import CraneJob as CraneJob

Job = DartJob | CraneJob
