"""The engine: it runs a kind's stages, stores their results and writes the report."""
