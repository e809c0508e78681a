"""Files in and out.

On the way in, `source` has a format cut its file into chunks. In a worker, `readers` has the same format
read a chunk into `rows.Rows`, which go to scoring. `output` writes the outcomes.

CSV, Markdown, text and workbooks are all tables of text. They share `headers` to find their columns,
`table_rows` to make rows of them, and `cells` for what people type.
"""
