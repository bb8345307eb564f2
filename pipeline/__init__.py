"""The engine: settings, tables, stages, the store and the report. It knows no statistics."""
