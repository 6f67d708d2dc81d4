import pickle
import warnings
from fractions import Fraction

import numpy as np
import pytest
from models import from_table, random_table
from scipy import io, sparse

import avgrl_plan as ap
from avgrl_plan.formats import toolbox
from avgrl_plan.formats.registry import FORMATS, bundled

WRITABLE = [suffix for entry in FORMATS if entry.writer for suffix in entry.suffixes.split()]
# The forest of the MDP toolboxes: waiting is best, and earns 4 in the oldest state, 0.81 of the time.
P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
R = np.array([[0, 0], [0, 1], [4, 2.0]])


def gain(mdp):
    return ap.solve(mdp).start_gain


def round_trip(mdp, path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ap.ModelWarning)
        ap.save(mdp, path)
    return ap.load(path)


@pytest.mark.parametrize("suffix", WRITABLE)
def test_random_round_trips(tmp_path, suffix):
    for seed in range(25):
        table = random_table(seed)
        if seed % 2 and suffix not in (".drn", ".tra"):
            table = [[action._replace(duration=1 + abs(action.reward)) for action in actions] for actions in table]
        mdp = from_table(table, cost=seed % 3 == 0)
        back = round_trip(mdp, tmp_path / f"model{suffix}")
        assert (back.objective, list(back.first_pair)) == (mdp.objective, list(mdp.first_pair))
        assert back.P.toarray() == pytest.approx(mdp.P.toarray(), abs=1e-15) and back.start == pytest.approx(mdp.start)
        assert list(back.reward) == list(mdp.reward) and list(back.by_outcome("duration")) == list(
            mdp.by_outcome("duration")
        )


@pytest.mark.parametrize("suffix", WRITABLE)
@pytest.mark.parametrize("name", bundled())
def test_conversion_keeps_the_gain_or_refuses(tmp_path, name, suffix):
    mdp = ap.load(name)
    if mdp.duration is not None and suffix in (".drn", ".tra"):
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
    assert ap.evaluate(back, "mixed").start_gain == pytest.approx(27 / 17) and -6 in back.outcome_reward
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


def test_sparse_npz(tmp_path, monkeypatch):
    monkeypatch.setattr(toolbox, "DENSE_ENTRIES", 0)
    mdp = ap.load("access_control")
    back = round_trip(mdp, tmp_path / "model.npz")
    assert (
        back.states == mdp.states
        and list(back.outcome_reward) == list(mdp.outcome_reward)
        and gain(back) == pytest.approx(gain(mdp))
    )


def test_from_arrays():
    by_transition = np.repeat(R.T[..., None], 3, axis=2)
    for p, r in ((P, R), (list(map(sparse.csr_matrix, P)), R), (P, by_transition), (P.tolist(), R.T), (P, [0, 0, 4])):
        assert gain(ap.MDP.from_arrays(p, r)) == pytest.approx(3.24)
    named = ap.MDP.from_arrays(P, cost=-R, states="abc", actions=["wait", "cut"], duration=2)
    assert (gain(named), ap.solve(named).action("c")) == (pytest.approx(-1.62), "wait")


def test_unavailable_actions():
    no_row, no_reward = P.copy(), R.copy()
    no_row[0, 2], no_reward[2, 0] = 0, -np.inf
    for mdp in (ap.MDP.from_arrays(no_row, R), ap.MDP.from_arrays(P, no_reward)):
        assert mdp.actions(2) == ["1"] and gain(mdp) == pytest.approx(2 * 0.81 / 2.71)


def test_the_model_does_not_share_its_arrays():
    matrix, reward = sparse.csr_array(np.eye(2)), np.ones(2)
    mdp = ap.MDP.from_pairs([0, 1, 2], matrix, reward)
    matrix.data[:], matrix.indices[:], reward[:] = 7, 0, 7
    assert (mdp.P.toarray() == np.eye(2)).all() and list(mdp.reward) == [1, 1]


@pytest.mark.parametrize(
    ("p", "r", "cause"),
    [
        (P * 0.9, R, "state '0', action '0': probabilities sum to 0.9"),
        (np.where(P == 0.1, np.nan, P), R, "not a number"),
        (P, R * np.nan, "reward must be a number"),
        (P, np.zeros((4, 2)), r"shape \(4, 2\)"),
        (P[:, :2], R, "square"),
        (P * 0, R, "has no action"),
        ("text", R, "not an array"),
    ],
)
def test_bad_arrays(p, r, cause):
    with pytest.raises(ap.ModelError, match=cause):
        ap.MDP.from_arrays(p, r)


def test_axis_orders(tmp_path):
    np.savez(tmp_path / "python.npz", P=P, R=R)
    np.savez(tmp_path / "quantecon.npz", Q=P.transpose(1, 0, 2), R=R)
    np.savez(
        tmp_path / "pairs.npz", Q=P.reshape(6, 3), R=R.T.ravel(), s_indices=[0, 1, 2] * 2, a_indices=[0, 0, 0, 1, 1, 1]
    )
    io.savemat(tmp_path / "matlab.mat", {"P": P.transpose(1, 2, 0), "R": R})
    assert [gain(ap.load(path)) for path in tmp_path.iterdir()] == pytest.approx([3.24] * 4)
    assert gain(ap.load(tmp_path / "python.npz", minimize=True)) == 0
    np.savez(tmp_path / "cube.npz", P=P[[0, 1, 1]].transpose(1, 0, 2), R=R[:, [0, 1, 1]])
    with pytest.raises(ap.ModelError, match="give --axes"):
        ap.load(tmp_path / "cube.npz")
    assert gain(ap.load(tmp_path / "cube.npz", axes="sas")) == pytest.approx(3.24)


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "model.npz", P=np.array([{}], object), R=R)
    with pytest.raises(ap.ModelError, match="allow_pickle"):
        ap.load(tmp_path / "model.npz")


CSV = (
    "state,action,next_state,probability,reward\non,x,on,0.9,3\non,x,off,0.1,3\noff,x,on,0.5,-1.5\noff,x,off,0.5,-1.5\n"
)


@pytest.mark.parametrize(
    "saved",
    [
        CSV,
        CSV.encode("utf-8-sig"),
        CSV.replace("\n", "\r\n"),
        CSV.replace(",", "\t"),
        CSV.replace(",", ", "),
        CSV.replace(",", ";").replace(".", ","),
        "sep=;\n" + CSV.replace(",", ";"),
        "My machine,,,,\n\n" + CSV.replace("\noff", "\n,,,,\n\noff"),
        CSV.replace("\n", ",,\n"),
        CSV.replace("state,action,next_state,probability,reward", "State,ACTION,Next State,Prob.,Reward (€)"),
        CSV.replace("0.9", "90%").replace("0.1", "1/10").replace("0.5", '"0,5"').replace("-1.5", '"\N{MINUS SIGN}1,5"'),
        "\n".join(",".join(f'"{cell}"' for cell in reversed(line.split(","))) for line in CSV.splitlines()),
    ],
)
def test_tables_as_spreadsheets_save_them(load, saved):
    assert gain(mdp := load(saved, "model.csv")) == pytest.approx(2.25) and mdp.states == ["on", "off"]


def test_both_spellings_of_an_accent_are_one_name(load):
    assert load(CSV.replace("off", "é").replace("é", "e\u0301", 2), "model.csv").states == ["on", "e\u0301"]


def test_thousands(load, refusal):
    assert load(CSV.replace(",3", ',"3,000"'), "model.csv").reward[0] == 3000
    assert load(CSV.replace(",", ";").replace(".", ",").replace(";3", ";3.000"), "model.csv").reward[0] == 3000
    assert load(CSV.replace(",", ";").replace(".", ",").replace(";3", ";3,125"), "model.csv").reward[0] == 3.125
    assert "about one or about a thousand" in refusal("state;action;next;p;cost\na;x;a;1;3.000\n", "model.csv")


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (CSV.encode("utf-16"), "not UTF-8"),
        (CSV.replace("0.1", "0.2"), ":2: state 'on', action 'x': probabilities sum to 1.1"),
        (CSV.replace("0.1", "0,1"), ":3: the row has more cells"),
        (CSV.replace("0.1", "n/a"), ":3: probability: 'n/a' is not a number"),
        (CSV.replace("off,x,on", "off,x,On"), ":4: the next state 'On' has no row of its own; did you mean 'on'?"),
        (CSV.replace("\non,x,off", "\n,x,off"), ":3: the state is empty"),
        (CSV.replace("probability", "weight"), ":1: the header has no column for probability"),
        (CSV.replace("reward", "reward,durration"), "did you mean 'duration'"),
    ],
)
def test_bad_tables(refusal, saved, message):
    assert message in refusal(saved, "model.csv")


DRN = """\
// A comment
@type: MDP
@parameters

@reward_models
time power
@nr_states
2
@model
state 0 [1, 0] "a label"
\taction go [0, 4]
\t\t0 : 1/2
\t\t1 : 1/2
\taction go [0, 1]
\t\t0 : 1
state 1 [1, 1] init
\taction __NOLABEL__ [0, 0]
\t\t0 : 1
"""


def test_drn(load, refusal):
    mdp = load(DRN, "model.drn", reward="power")
    assert (gain(mdp), list(mdp.start), mdp.actions(0)) == (pytest.approx(3), [0, 1], ["go#0", "go#1"])
    assert gain(load(DRN, "model.drn", reward="power", minimize=True)) == pytest.approx(1)
    assert "choose one with --reward" in refusal(DRN, "model.drn")
    assert "Markov Automaton" in refusal(DRN.replace("MDP", "Markov Automaton"), "model.drn")
    assert "the limit is" in refusal(DRN.replace("\n2\n", f"\n{10**12}\n"), "model.drn")
    assert ":13: 'half' is not a number" in refusal(DRN.replace("1 : 1/2", "1 : half"), "model.drn", reward="time")
    assert "the file lists 1" in refusal(DRN[: DRN.index("state 1")], "model.drn")


STEPS = "0 0 0 0.5 go\n0 0 1 0.5 go\n0 1 0 1\n1 0 0 1\n"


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


def test_gymnasium_table():
    table = {
        "A": {0: [(0.5, "B", 0, False)] * 2},
        "B": {0: [(1, "goal", 1, True)]},
        "goal": {0: [(1, "goal", 0, True)]},
    }
    assert gain(ap.from_gymnasium(table, "restart")) == pytest.approx(0.5)
    assert gain(ap.from_gymnasium(table, "absorb")) == 0
    with pytest.raises(ap.ModelError, match="restart or absorb"):
        ap.from_gymnasium(table)


def test_gymnasium_environment():
    lake = ap.load("gym:FrozenLake-v1", {"is_slippery": False}, terminal="restart")
    assert gain(lake) == pytest.approx(1 / 6)
    with pytest.raises(ap.ModelError, match="no environment"):
        ap.load("gym:os:Anything-v0")
