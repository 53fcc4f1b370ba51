"""The solver's arithmetic, on arrays alone. `rows_plain` is its twin in plain NumPy."""
