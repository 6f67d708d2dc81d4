"""The MDP and its parts, policies, and the checks that every way in shares."""
