"""Findings as files and text: tables, figures, the report and the terminal."""
