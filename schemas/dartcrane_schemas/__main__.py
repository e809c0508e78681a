"""`python -m dartcrane_schemas` prints the JSON Schema of a job, for producers in other languages."""

import json

from pydantic import TypeAdapter

from dartcrane_schemas import Job

print(json.dumps(TypeAdapter(Job).json_schema(), indent=2))
