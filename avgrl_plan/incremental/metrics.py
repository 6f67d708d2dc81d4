"""What is reported of each run, by name, with the words for a figure's axis."""

ACCURACY = 0.01  # of the exact gain, within which a run has converged
UNCONVERGED = "not converged"

METRICS = {
    "gain": "gain estimate",
    "gain_error": "error of the gain estimate",
    "policy_gain": "exact gain of the learned policy",
    "optimal": "share of runs with an optimal policy",
    "updates_needed": f"updates to come within {ACCURACY:.0%}",
    "mean_reward": "mean {objective} earned",
    "late_reward": "mean {objective} in the second half",
    "regret": "regret",
    "value_error": "offset-free RMSVE at the end",
    "absolute_error": "RMSVE at the end",
    "mean_value_error": "offset-free RMSVE, mean over the run",
    "mean_absolute_error": "RMSVE, mean over the run",
    "mean_squared_gain_error": "squared gain error, mean over the run",
    "largest_value": "largest value at the end",
}
CURVES = {
    "gain": "gain estimate",
    "gain_error": "error of the gain estimate",
    "policy_gain": "exact gain of the policy",
    "mean_reward": "mean {objective} so far",
    "recent_reward": "{objective} rate",
    "regret": "regret",
    "value_error": "offset-free RMSVE",
    "absolute_error": "RMSVE",
    "largest_value": "largest value",
}
EARNED = ("mean_reward", "late_reward", "regret")  # only along a trajectory
MORE_IS_BETTER = ("gain", "policy_gain", "mean_reward", "late_reward")  # in a model of rewards
LIKE_A_GAIN = (*MORE_IS_BETTER, "recent_reward")  # which a figure shows beside the exact gain
WITHOUT_A_MODEL = ("gain", "mean_reward", "late_reward", "recent_reward")  # the others need the exact answer
SHARES = ("optimal",)  # more is better in any model; for the rest, less is
WHAT_FEATURES_ALLOW = ("best_value_error", "fixed_point_gain", "fixed_point_value_error")  # the same for all runs
