"""daygate.toml: one module per section, and `loading.load` to read it."""
