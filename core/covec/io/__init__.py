"""The one way in and out for users' files. Knows nothing of what they are for.

- Finding: addresses opens a path or URL, listing expands folders and globs, lakehouse checks
  Delta Lake, Iceberg and Hudi folders, and parts divides large files.
- Opening: files decompresses and decodes one, and content recognises what its first bytes are.
- Tables: tables.read_columns reads chosen columns, through the reader that
  settings/corpus_formats.py names: delimited (with dialects and headers), json_rows or parquet.
- Text: texts and rows give a corpus's lines or rows, and lists gives a list of words.
- Writing: output writes a file or folder whole.
"""
