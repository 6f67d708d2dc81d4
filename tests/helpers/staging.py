"""Ways to make a small model take the path of a large one, or the other way round."""

import math

from avgrl_plan.language import rule_model
from avgrl_plan.language.staging import pipelines
from avgrl_plan.stages import layout


def in_stages(monkeypatch, with_menus=False, in_windows=False):
    monkeypatch.setattr(rule_model, "worthwhile_stages", lambda file: file.stages(math.inf))
    if with_menus:
        monkeypatch.setattr(pipelines, "QUICK_ENTRIES", 0)
    if in_windows:
        monkeypatch.setattr(layout, "WINDOW_ENTRIES", 0)


def expanded(monkeypatch):
    monkeypatch.setattr(rule_model, "SMALL_MODEL", math.inf)
