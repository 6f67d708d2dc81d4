"""Tables as people save them."""

import pytest
from samples import CSV, gain


@pytest.mark.parametrize(
    "saved",
    [
        CSV,
        CSV.encode("utf-8-sig"),
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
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


HEADER = "state,action,next_state,probability,reward"


@pytest.mark.parametrize("rows", [1, 120_000])
@pytest.mark.parametrize(
    ("separator", "probability", "reward", "meant"),
    [
        ("\t", "1,00", "1.250", 1250),
        ("\t", "1.00", "1.250", 1.25),
        (";", "1.0", "1,250", 1250),
        (",", "1", "1.250", 1.25),
    ],
)
def test_a_number_means_the_same_at_any_size(load, rows, separator, probability, reward, meant):
    """Only the last row shows the decimal mark."""
    lines = [HEADER.split(","), *([f"s{i}", "x", "last", "1", reward] for i in range(rows))]
    lines.append(["last", "x", "last", probability, reward])
    assert set(load("\n".join(map(separator.join, lines)), "model.csv").reward) == {meant}


@pytest.mark.parametrize(
    ("row", "name", "reward"),
    [
        ("a,x,a,1", "a", 0),
        ("a,x,a,1,2,,, ", "a", 2),
        ('a, "x, y", a, 1, "2"', "a", 2),
        ('5" pipe,x,5" pipe,1,2', '5" pipe', 2),
        ('"a, ""b""",x,"a, ""b""",1,2', 'a, "b"', 2),
        ('"two\nlines",x,"two\nlines",1', "two\nlines", 0),
        ("NA,x,NA,1,+2", "NA", 2),
    ],
)
def test_uneven_rows_keep_their_order(load, row, name, reward):
    mdp = load(f"{HEADER}\nfirst,x,last,1,7\n  \n{row}\n,,\nlast,x,last,1,9", "model.csv")
    assert mdp.states == ["first", name, "last"] and list(mdp.reward) == [7, reward, 9]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,x,b,1,0,5", ":7: the row has more cells"),
        ("b,x,b,1,0,,,5", ":7: the row has more cells"),
        ("b,x,b,1,inf", ":7: reward: 'inf' is not a number"),
        ("b,x,b,1,1e-400", ":7: reward: '1e-400' is out of range"),
        ('b,"x,b,1,0', ":7: a quotation mark is not closed"),
    ],
)
def test_errors_name_the_line_whatever_comes_before(refusal, row, message):
    assert message in refusal(f'title\n{HEADER}\n\na,"two\nlines",a,1\nc,x,c,1,0\n{row}\n', "model.csv")


@pytest.mark.parametrize("text", [HEADER, HEADER + "\n", HEADER + "\n\n,,,,\n"])
def test_a_header_alone(refusal, text):
    assert "no rows" in refusal(text, "model.csv")


@pytest.mark.parametrize("later_note", ["fine", '"another'])
@pytest.mark.parametrize("later_rows", [1, 100_000])
def test_a_quote_left_open_in_the_last_column_swallows_no_row(refusal, later_note, later_rows):
    rows = f"a,y,a,1,9,{later_note}\n" * later_rows
    assert ":2: a quotation mark is not closed" in refusal(f'{HEADER},note\na,x,a,1,2,"oops\n{rows}', "model.csv")
