"""Plain, slow versions of the definitions, and seeded inputs to compare the package with them on."""
