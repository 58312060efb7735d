"""The live version, fresh histories and the catalogue."""
