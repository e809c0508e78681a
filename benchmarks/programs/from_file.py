"""from_file IN OUT: submits a file through the Python client, and saves the outcomes."""

import sys
from pathlib import Path

from dartcrane import Client
from dartcrane.formats.names import output_format
from dartcrane.formats.output import encode_outcomes

if __name__ == "__main__":
    source, out = sys.argv[1:]
    with Client() as client, Path(out).open("wb") as file:
        batch = client.submit(source)
        file.writelines(encode_outcomes(batch.json_lines(), output_format(out)))
        batch.delete()
