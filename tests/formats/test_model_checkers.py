"""The files of Storm and PRISM."""

import gzip
import json
import re
from fractions import Fraction

import pytest
from samples import DRN, STEPS, gain, round_trip

import avgrl_plan as ap


def test_drn(load, refusal):
    mdp = load(DRN, "model.drn", reward="power")
    assert (gain(mdp), list(mdp.start), mdp.actions(0)) == (pytest.approx(3), [0, 1], ["go#0", "go#1"])
    assert gain(load(DRN, "model.drn", reward="power", minimize=True)) == pytest.approx(1)
    assert "choose one with --reward" in refusal(DRN, "model.drn")
    assert "'POMDP' model" in refusal(DRN.replace("MDP", "POMDP"), "model.drn")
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


def drn(kind, body, rewards="r", header=""):
    return f"@type: {kind}\n@parameters\n\n{header}@reward_models\n{rewards}\n@model\n{body}".replace("; ", "\n")


@pytest.mark.parametrize(("labels", "expected"), [("Init", 1), ('"init"', 7), ('"not init"', 1), ("goal init", 7)])
def test_only_the_label_init_marks_the_start(load, labels, expected):
    body = f"state 0 [1]; action a; 0 : 1; state 1 [7] {labels}; action a; 1 : 1"
    assert gain(load(drn("DTMC", body), "model.drn")) == expected


def test_an_exit_rate_must_be_the_sum_of_the_rates(load, refusal):
    text = drn("CTMC", "state 0 !RATE [0]; action a [6]; 0 : 0.333333; 0 : 0.333333")
    assert gain(load(text.replace("RATE", "0.666667"), "model.drn")) == pytest.approx(4, rel=1e-5)
    assert ":7: the exit rate is 2, but the state's rates sum to 0.666666" in refusal(
        text.replace("RATE", "2"), "model.drn"
    )


def test_placeholders_and_gzip(load, refusal):
    body = "state 0 [0]; action a; 0 : $0; 1 : $0; state 1 [$1]; action a; 0 : 1"
    text = drn("DTMC", body, header="@placeholders\n$0 : 1/2\n$1 : 6\n")
    packed = gzip.compress(text.encode())
    assert ap.solve(load(packed, "model.drn.gz"), exact=True).start_gain == 2
    assert "cannot unpack" in refusal(packed[:-20], "model.drn.gz")
    assert "'$0' is not a number" in refusal(text.replace("$0 : 1/2\n", ""), "model.drn")


def test_a_reward_with_no_name_goes_by_its_number(load, refusal):
    text = drn("DTMC", "state 0 [1, 2, 3]; action a; 0 : 1", rewards="time  power ")
    assert "time, 2, power" in refusal(text, "model.drn")
    assert [gain(load(text, "model.drn", reward=name)) for name in ("time", "2", "power")] == [1, 2, 3]


def test_a_markov_automaton(load, refusal):
    """Going slowly pays 1 at once and 2 for a quarter of a unit of time. The 9 is a rate in a state that takes none."""
    body = "state 0 !0 [9]; action slow [1]; 1 : 1; action quick [0]; 2 : 1; "
    body += "state 1 !4 [2]; action a; 0 : 1; state 2 !8 [5]; action a; 0 : 1"
    text = drn("Markov Automaton", body)
    assert ap.solve(load(text, "model.drn"), exact=True).start_gain == 6
    assert gain(load(text, "model.drn", minimize=True)) == pytest.approx(5)
    assert "both a rate and instant actions" in refusal(text.replace("!0", "!1"), "model.drn")


CYCLE = "2 2\n0 1 1\n1 0 1\n"


def test_rewards_of_a_model_with_a_longer_name_are_not_taken(write, load):
    write(CYCLE, "q25.tra")
    for name, amount in (("q21", 2), ("q251", 25)):
        write(f'# Reward structure "cost"\n2 2\n0 {amount}\n1 {amount}\n', f"{name}.srew")
    assert gain(load(CYCLE, "q2.tra")) == 2


def test_a_reward_file_must_have_the_rows_that_it_declares(write, refusal):
    write("2 2\n0 1\n", "model.srew")
    assert "model.srew:1: the file lists 1 row," in refusal(CYCLE, "model.tra")


def test_a_reward_between_states_that_two_rows_join(write, load, refusal):
    chain = "2 3\n0 1 0.5 sell\n0 1 0.5 spoil\n1 0 1 make\n"
    write("2 1\n0 1 10\n", "model.trew")
    assert "unclear which is paid" in refusal(chain, "model.tra")
    write("2 3\n0 1 10\n0 1 0\n1 0 0\n", "model.trew")
    assert gain(load(chain, "model.tra")) == pytest.approx(2.5)


def test_rates_must_be_asked_for(write, load, refusal):
    write("2 1\n0 1\n", "model.srew")
    chain = "2 2\n0 1 3\n1 0 1\n"
    assert "--rates" in refusal(chain, "model.tra")
    assert gain(load(chain, "model.tra", rates=True)) == pytest.approx(1 / 4)
    assert "its kind is DTMC" in refusal("# Transitions (DTMC)\n" + CYCLE, "model.tra", rates=True)


def test_initial_states_in_the_transitions(write, load):
    write("2 1\n1 5\n", "model.srew")
    assert gain(load("2 2\n- 1 -\n0 0 1\n1 1 1\n", "model.tra")) == 5


@pytest.mark.parametrize("name", ["machine", "inventory"])
def test_what_we_write_keeps_to_prisms_grammar(tmp_path, name):
    mdp = ap.load(name).with_cost("reward")
    again = round_trip(mdp, tmp_path / "model.tra")
    header, *rows = (tmp_path / "model.tra").read_text().splitlines()
    assert re.fullmatch(r"\d+ \d+ \d+", header)
    assert all(re.fullmatch(r"\d+ \d+ \d+ [\d.e-]+( [A-Za-z_]\w*)?", row) for row in rows)
    assert again.objective == mdp.objective and gain(again) == pytest.approx(gain(mdp))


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


@pytest.mark.parametrize("kind", ["dtmc", "ctmc", "mdp"])
def test_prism_language_pays_a_state_with_no_command(load, tmp_path, kind):
    stormpy = pytest.importorskip("stormpy")
    text = f"""{kind} module m s : [0..3] init 0; [] s=0 -> 0.5:(s'=3) + 0.5:(s'=1); [] s=1 -> 1:(s'=2); endmodule
        rewards "r" true : s * s; endrewards"""
    assert ap.solve(load(text, "model.prism"), exact=True).start_gain == Fraction(9 + 4, 2)
    jani = stormpy.parse_prism_program(tmp_path / "model.prism", prism_compatibility=True).to_jani([])[0]
    stormpy.io.export_jani_to_file(tmp_path / "model.jani", jani)
    model = json.loads((tmp_path / "model.jani").read_text())
    model["constants"] = [{"name": "deadline", "type": "int"}]  # as if for a property
    assert gain(load(json.dumps(model), "model.jani")) == pytest.approx(6.5)


def test_prism_language_pitfalls(load, refusal, write, cli):
    pytest.importorskip("stormpy")
    flip = "mdp module m lit : bool init false; [flip] true -> (lit'=!lit); [keep] true -> true; endmodule\n"
    rewards = "rewards lit : 2; endrewards // rewards\nrewards true : 5; endrewards"
    assert "choose one with --reward" in refusal(flip + rewards, "model.nm")
    assert gain(load(flip + rewards, "model.nm", reward="2")) == 5
    solution = ap.solve(load(flip + rewards, "model.nm", reward="1"))
    solution.save(path := write("", "policy.csv"))
    assert ap.evaluate(solution.mdp, path).start_gain == 2
    tenths = " + ".join(f"0.1:(x'={k})" for k in range(10))  # which in floats do not sum to 1
    die = f"dtmc module m x : [0..9] init 0; [] true -> {tenths}; endmodule rewards true : x; endrewards"
    assert gain(load(die, "model.pm")) == pytest.approx(4.5)
    counter = "mdp module m x : [0..3] init 0; [add] true -> (x'=x+1); endmodule"
    assert "out-of-bounds value (4)" in refusal(counter, "model.nm")
    assert json.loads(cli("solve", write(CTMC, "model.sm"), "--json").stdout)["gain"] == pytest.approx(12.4)


AUTOMATON = """ma
module m s : [0..3];
  [a] s = 0 -> 0.5 : (s'=1) + 0.5 : (s'=3);
  <> s = 0 -> 1 : (s'=2);
  <> s = 1 -> 2 : (s'=0);
  <> s = 2 -> 1 : (s'=2);
endmodule
rewards "r" s = 2 : 100; s = 3 : 7; endrewards
"""


def test_prism_language_automata_do_not_wait_where_they_can_act(load, refusal, tmp_path):
    stormpy = pytest.importorskip("stormpy")
    mdp = load(AUTOMATON, "model.ma")
    assert gain(mdp) == pytest.approx(7) and ap.solve(mdp, exact=True).start_gain == 7
    options = stormpy.BuilderOptions()
    options.set_apply_maximal_progress_assumption(False)
    waiting = stormpy.build_model(stormpy.parse_prism_program(tmp_path / "model.ma"), options=options)
    stormpy.io.export_to_umb(waiting, tmp_path / "model.umb")
    with pytest.raises(ap.ModelError, match="both a rate and instant actions"):
        ap.load(tmp_path / "model.umb")


def test_prism_language_constants(refusal):
    pytest.importorskip("stormpy")
    assert "give N a value, with --set" in refusal(PRISM, "model.nm")
    assert "the file gives N a value" in refusal(PRISM.replace("N;", "N = 2;", 1), "model.nm", parameters={"N": 3})


def test_prism_language_as_jani_counts_what_edges_pay(write, tmp_path):
    stormpy = pytest.importorskip("stormpy")
    jani = stormpy.parse_prism_program(write(CTMC, "model.sm"), prism_compatibility=True).to_jani([])[0]
    stormpy.io.export_jani_to_file(tmp_path / "model.jani", jani)
    mdp = ap.load(tmp_path / "model.jani")
    assert mdp.states[1].endswith("x=1,busy=1") and ap.evaluate(mdp).measure("2 * busy") == pytest.approx(24.8)


def test_storm_reads_our_drn(tmp_path):
    stormpy = pytest.importorskip("stormpy")
    round_trip(ap.load("inventory"), tmp_path / "model.drn")
    model = stormpy.build_model_from_drn(str(tmp_path / "model.drn"))
    result = stormpy.model_checking(model, stormpy.parse_properties("Rmax=? [LRA]")[0])
    assert result.get_value(0) == pytest.approx(17.4315905089, rel=1e-5)


def test_an_index_that_is_not_whole_is_refused(write):
    with pytest.raises(ap.ModelError, match=r"1\.5"):
        ap.load(write("2 2\n0 1.5 1\n1 0 1\n", "model.tra"))
