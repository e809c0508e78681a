"""CSV and TSV. Producers cut them and workers read them, by one grammar."""
