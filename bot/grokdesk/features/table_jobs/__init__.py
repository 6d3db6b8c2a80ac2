"""Table jobs: each row of a table is sent to the model, and the table comes back with new columns.

Start at jobs.py. runner.py sends the rows in slices, each live or as one batch. chat/ and cli/ are
the two ways in, and formats/ reads and writes the files.
"""
