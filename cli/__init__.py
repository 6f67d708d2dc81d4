"""The command line: parse, call, print. Numeric libraries load only once a command runs."""
