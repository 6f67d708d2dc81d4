"""From a file's keys to compiled rules."""
