"""The equations of one policy's Markov chain, solved with a bound on every error.

Notation (Puterman, *Markov Decision Processes*, chapters 8, 9 and 11): a pair has reward r, duration
τ and successor distribution p. For values v, its *drift* is Σ p·(v[s'] − v[s]) and its *rate* is
(r + drift) / τ. Written with differences, nothing forms 1 − p, so a probability of 1e-12 keeps its digits.
"""
