"""Pure stages from DataFrames to DataFrames. Nothing here reads or writes a table."""
