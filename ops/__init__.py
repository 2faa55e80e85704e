"""The built-in operators, one module each. A module is found by its `OPERATOR`."""
