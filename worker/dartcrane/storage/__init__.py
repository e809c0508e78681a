"""Files where they lie, in a folder or a bucket: roots, listing, spans, and the parts of outcomes."""
