"""Plain values, comparison, the report and the stored formats. Imports nothing from the rest."""
