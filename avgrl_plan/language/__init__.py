"""The rule form: a model given by variables and expressions, and expanded on arrays."""
