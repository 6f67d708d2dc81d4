"""The classes of MDP (Puterman, section 8.3), each decided with a witness for "no"."""
