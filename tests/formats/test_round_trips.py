"""Every format that can be written."""

import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from models import from_table, random_table
from samples import round_trip
from seeds import naming

import avgrl_plan as ap
from avgrl_plan.formats.bundled import bundled
from avgrl_plan.formats.catalogue import FORMATS, format_of

WRITABLE = [suffix for suffixes in FORMATS.values() for suffix in suffixes if format_of(Path(f"model{suffix}")).write]


@pytest.mark.parametrize("suffix", WRITABLE)
def test_random_round_trips(tmp_path, suffix):
    for seed in range(25):
        with naming(seed):
            table = random_table(seed)
            if seed % 2 and suffix not in (".drn", ".tra", ".umb"):
                table = [[action._replace(duration=1 + abs(action.reward)) for action in actions] for actions in table]
            mdp = from_table(table, cost=seed % 3 == 0)
            back = round_trip(mdp, tmp_path / f"model{suffix}")
            assert (back.objective, list(back.first_pair)) == (mdp.objective, list(mdp.first_pair))
            assert back.P.toarray() == pytest.approx(mdp.P.toarray(), abs=1e-15) and back.start == pytest.approx(
                mdp.start
            )
            assert list(back.reward) == list(mdp.reward) and np.array_equal(back.duration, mdp.duration)


@pytest.mark.parametrize("suffix", WRITABLE)
@pytest.mark.parametrize("name", [name for name in bundled() if ap.load(name).stages is None])
def test_conversion_keeps_the_gain_or_refuses(tmp_path, name, suffix):
    smaller = {"criss_cross": {"buffer": 5}, "selfish_mining": {"longest": 10}}  # as workbooks are slow to write
    mdp = ap.load(name, smaller.get(name))
    if mdp.duration is not None and suffix in (".drn", ".tra", ".umb"):
        with pytest.raises(ap.ModelError, match="no durations"):
            ap.save(mdp, tmp_path / f"model{suffix}")
    else:
        assert ap.solve(round_trip(mdp, tmp_path / f"model{suffix}")).gain == pytest.approx(
            ap.solve(mdp).gain, rel=1e-10
        )


@pytest.mark.parametrize("suffix", [".yaml", ".json", ".csv", ".npz", ".mat"])
def test_awkward_names_survive(tmp_path, suffix):
    names = ["=1+1", "'=x", "[bold]", "$x$", 'a"b', "a,b;c", "-3", "<<", "é\U0001f600", "a: b #c", "x\ny", "null"]
    mdp = ap.MDP.from_pairs(range(13), np.roll(np.eye(12), 1, axis=1), range(12), states=names, actions=names)
    back = round_trip(mdp, tmp_path / f"model{suffix}")
    assert back.states == names and [back.actions(name)[0] for name in names] == names
    if suffix == ".csv":
        assert "\n=" not in (text := (tmp_path / "model.csv").read_text("utf-8")) and ",=" not in text


@pytest.mark.filterwarnings("ignore::avgrl_plan.ModelWarning")
@pytest.mark.parametrize("suffix", [".yaml", ".json", ".csv", ".npz", ".mat", ".drn", ".tra"])
def test_an_uneven_start_keeps_its_gain_or_is_refused(tmp_path, suffix):
    refused = 0
    for seed in range(40):
        with naming(seed):
            plain = from_table(random_table(seed), cost=seed % 2)
            start = np.random.default_rng(seed).dirichlet(np.ones(len(plain.states)))
            mdp = ap.MDP.from_pairs(
                plain.first_pair, plain.P, **{plain.objective.replace("reward", "r"): plain.reward}, start=start
            )
            try:
                ap.save(mdp, path := tmp_path / f"model{suffix}")
            except ap.ModelError as error:
                assert "can depend on the start" in str(error) and not ap.classify(mdp).weakly_communicating
                refused += 1
            else:
                assert ap.solve(ap.load(path)).start_gain == pytest.approx(ap.solve(mdp).start_gain, abs=1e-12)
    assert (refused > 0) == (suffix == ".tra")


def test_yaml_keeps_everything(tmp_path):
    back = round_trip(ap.load("machine"), tmp_path / "model.yaml")
    assert ap.evaluate(back, "mixed").start_gain == pytest.approx(27 / 17) and -6 in back.outcome_rewards()
    assert ap.solve(round_trip(ap.load("twoloop"), tmp_path / "t.yaml"), exact=True).start_gain == Fraction(2, 5)


@pytest.mark.parametrize("suffix", WRITABLE)
def test_models_and_results_can_be_pickled(tmp_path, suffix):
    for mdp in (round_trip(ap.load("replacement"), tmp_path / f"model{suffix}"), ap.load("maintenance")):
        copy = pickle.loads(pickle.dumps(ap.solve(mdp))).mdp
        assert ap.solve(copy, exact=True).start_gain in (Fraction(87, 19), Fraction(140, 17))


def test_losses_are_reported(tmp_path):
    with pytest.warns(ap.ModelWarning) as caught:
        ap.save(ap.load("machine"), tmp_path / "model.drn")
    assert all(
        word in " ".join(str(warning.message) for warning in caught) for word in ("policies", "state names", "mean")
    )
