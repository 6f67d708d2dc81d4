"""Methods that improve an estimate one transition at a time.

A rule is one small update. Learning, planning, logs and step-by-step use differ only in where the
transitions come from. Rules always maximise: a cost model's payments reach them negated.
"""
