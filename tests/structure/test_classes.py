import brute_force
import networkx
import numpy as np
import pytest
from models import from_table, listed, random_table, regular
from seeds import naming

import avgrl_plan as ap
from avgrl_plan.graph import digraph


def is_trap(table, policy):
    return all(set(map(str, table[int(state)][int(action)].to)) <= set(policy) for state, action in policy.items())


def test_classes_and_witnesses_against_all_policies():
    verdicts = set()
    for seed in range(400):
        with naming(seed):
            table = random_table(seed)
            found, truth = ap.classify(from_table(table)), brute_force.classes(table)
            assert {name: getattr(found, name) for name in truth} == truth
            verdicts.add(tuple(truth.values())[:4])
            witnesses = found.witnesses
            assert set(witnesses) == {name for name, verdict in truth.items() if verdict is False}
            if witness := witnesses.get("recurrent"):
                assert is_trap(table, witness["trap"]) and witness["avoids"] not in witness["trap"]
            if witness := witnesses.get("unichain"):
                first, second = witness["traps"]
                assert is_trap(table, first) and is_trap(table, second) and not set(first) & set(second)
            if witness := witnesses.get("communicating"):
                assert not networkx.has_path(found.mdp.to_networkx(), witness["from"], witness["to"])
    assert len(verdicts) == 6  # every possible combination


def test_networkx_and_scipy_label_alike(monkeypatch):
    for seed in range(60):
        with naming(seed):
            graph = digraph.state_graph(from_table(random_table(seed, most_states=30)).transitions)
            labels = []
            for threshold in (0, np.inf):
                monkeypatch.setattr(digraph, "NETWORKX_EDGES", threshold)
                labels.append(label := digraph.strong_components(graph)[1])
                assert (np.repeat(label, np.diff(graph.first)) >= label[graph.target]).all()
            assert len(set(zip(*labels))) == len(set(labels[0])) == len(set(labels[1]))


def test_two_loop():
    found = ap.classify(ap.load("twoloop"))
    assert (found.communicating, found.unichain, found.recurrent, found.period) == (True, True, False, 5)


def test_one_closed_component_is_not_enough(load):
    found = ap.classify(load(listed("A stay A 1 2; A go B 1 0; B x B 1 1")))
    assert not found.weakly_communicating and found.end_components == [["A"], ["B"]]


def test_a_hard_large_model_is_undecided_rather_than_guessed():
    to = np.random.default_rng(0).integers(20_000, size=(20_000, 8, 8))
    found = ap.classify(regular(to, 1 / 8, np.zeros((20_000, 8))))
    assert found.communicating and found.unichain is None and "undecided" in repr(found)


@pytest.mark.parametrize("size", [1, 3])
def test_corridor_of_rooms(size):
    room, spot = np.indices((20_000, size)).reshape(2, -1)
    around, inner = room * size + (spot + 1) % size, (room > 0) & (room < room.max())
    to = np.stack([np.column_stack([around, around]), np.column_stack([room - inner, room + inner]) * size], axis=1)
    assert list(map(len, ap.classify(regular(to, 0.5, np.zeros((len(room), 2)))).end_components)) == [size] * 20_000
