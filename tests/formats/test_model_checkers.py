"""The files of Storm and PRISM."""

from fractions import Fraction

import pytest
from samples import DRN, STEPS, gain, round_trip

import avgrl_plan as ap


def test_drn(load, refusal):
    mdp = load(DRN, "model.drn", reward="power")
    assert (gain(mdp), list(mdp.start), mdp.actions(0)) == (pytest.approx(3), [0, 1], ["go#0", "go#1"])
    assert gain(load(DRN, "model.drn", reward="power", minimize=True)) == pytest.approx(1)
    assert "choose one with --reward" in refusal(DRN, "model.drn")
    assert "Markov Automaton" in refusal(DRN.replace("MDP", "Markov Automaton"), "model.drn")
    assert "the limit is" in refusal(DRN.replace("\n2\n", f"\n{10**12}\n"), "model.drn")
    assert ":13: 'half' is not a number" in refusal(DRN.replace("1 : 1/2", "1 : half"), "model.drn", reward="time")
    assert "the file lists 1" in refusal(DRN[: DRN.index("state 1")], "model.drn")


def test_prism_explicit(write, load, refusal):
    write('# Reward structure "power"\n2 1\n1 1\n', "model2.srew")
    write('# Reward structure "power"\n2 3 2\n0 0 1 8\n0 1 0 1\n', "model2.trew")
    write("2 2\n0 1\n1 1\n", "model1.srew")
    write("(x,up)\n0:(3,true)\n1:(4,false)\n", "model.sta")
    write('0="deadlock" 1="init"\n1: 1\n', "model.lab")
    mdp = load("# Transitions (MDP)\n2 3 4\n" + STEPS, "model.tra", reward="power")
    assert (gain(mdp), mdp.states, list(mdp.start)) == (pytest.approx(3), ["x=3,up=true", "x=4,up=false"], [0, 1])
    assert "not what its header says" in refusal("2 3 5\n" + STEPS, "model.tra", reward="1")
    assert "the limit is" in refusal(f"{10**12} 3 4\n" + STEPS, "model.tra", reward="1")
    with pytest.raises(ap.ModelError, match="would be read as part of this model"):
        ap.save(mdp, write("", "model.tra"))


def test_storm_explicit(write, load):
    write("1 1\n", "model.state.rew")
    write("0 0 1 8\n", "model.trans.rew")
    assert gain(load("mdp\n" + STEPS, "model.tra")) == pytest.approx(3)
    with pytest.warns(ap.ModelWarning, match="no action"):
        assert gain(load("mdp\n0 0 1 1\n", "model.tra")) == pytest.approx(1)


PRISM = """
mdp
const int N;
module walk
  x : [0..N] init 0;
  [up] x < N -> 1/3:(x'=x+1) + 2/3:true;
  [reset] x = N -> (x'=0);
endmodule
rewards "laps" [reset] true : 1; endrewards
"""


CTMC = """
ctmc
module queue
  x : [0..1] init 0;
  [arrive] x = 0 -> 2:(x'=1);
  [leave] x = 1 -> 3:(x'=0);
endmodule
rewards "busy" x = 1 : 1; [leave] true : 10; endrewards
"""


def test_prism_language_and_jani(load, tmp_path):
    stormpy = pytest.importorskip("stormpy")
    mdp = load(PRISM, "model.prism", parameters={"N": 2})
    assert ap.solve(mdp, exact=True).start_gain == Fraction(1, 7) and mdp.actions("x=2") == ["reset"]
    jani = stormpy.parse_prism_program(tmp_path / "model.prism").to_jani([])[0]
    stormpy.io.export_jani_to_file(tmp_path / "model.jani", jani)
    assert gain(ap.load(tmp_path / "model.jani", {"N": 2})) == pytest.approx(1 / 7)
    assert gain(load(CTMC, "model.sm")) == pytest.approx(0.4 + 12)


def test_storm_reads_our_drn(tmp_path):
    stormpy = pytest.importorskip("stormpy")
    round_trip(ap.load("inventory"), tmp_path / "model.drn")
    model = stormpy.build_model_from_drn(str(tmp_path / "model.drn"))
    result = stormpy.model_checking(model, stormpy.parse_properties("Rmax=? [LRA]")[0])
    assert result.get_value(0) == pytest.approx(17.4315905089, rel=1e-5)
