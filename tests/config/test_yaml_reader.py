import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from abcrf_local import InputError
from abcrf_local.config.yaml_reader import parse_yaml, read_yaml

seeded = settings(derandomize=True, deadline=None, max_examples=100)
words = st.text(st.characters(max_codepoint=0x24F, exclude_categories=["Cc"]), max_size=6)
scalars = st.none() | st.booleans() | st.integers(-(10**20), 10**20) | words
documents = st.recursive(
    scalars | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner) | st.dictionaries(words.filter(lambda w: w != "<<"), inner),
    max_leaves=10,
)


@seeded
@given(documents)
def test_json_reads_back(document):
    assert parse_yaml(json.dumps(document), "c") == document


@seeded
@given(st.text("ab1 :-[]{},&*!#'\"\n\t<|>?%", max_size=30) | st.binary(max_size=20))
def test_any_input_is_read_or_refused_by_name(text):
    try:
        json.dumps(parse_yaml(text, "c.yaml"))
    except InputError as error:
        assert str(error).startswith("c.yaml")


def test_scalars_mean_what_they_look_like():
    text = "[1e5, 1.0e5, 1e-8, NO, on, 010, 1:30, 2020-01-01, '3', True, 10_000]"
    expected = [1e5, 1e5, 1e-8, "NO", "on", 10, "1:30", "2020-01-01", "3", True, 10000]
    assert parse_yaml(text, "c") == expected
    assert list(parse_yaml("{01: a, 1.10: b, null: c}", "c")) == ["01", "1.10", "null"]


def test_aliases_and_merges_agree_with_pyyaml():
    text = "a: &a {x: 1, y: 2}\nb: &b {x: 3, z: 4}\nc: {<<: [*a, *b], y: 5}"
    assert parse_yaml(text, "c") == yaml.safe_load(text)


def bomb(leaf, levels):
    lines = (f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]" for i in range(levels))
    return "\n".join([f"a0: &a0 {leaf}", *lines])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\na: 2", "line 2: the key 'a' appears twice"),
        ("a:\n\tb: 1", "line 2.*not tabs"),
        ("a: &a [*a]", "must follow"),
        ("a: !!python/object/apply:os.getcwd []", "remove the tag"),
        ("[" * 100_000, "nest"),
        ("[" * 51 + "]" * 51, "nested 50"),
        ("a0: &a0 1\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(99)), "nested 50"),
        (bomb("1", 30), "200,000 values"),
        (bomb("x" * 100_000, 4), "characters"),
        ("#" * 2_000_001, "2,000,000 bytes"),
    ],
    ids=lambda value: value[:12],
)
def test_refusals(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "c.yaml")


def test_text_from_windows_or_a_web_page(tmp_path):
    (tmp_path / "c.yaml").write_bytes("\ufeffa:\r\n\xa0\xa0b:\xa01\r\n".encode())
    assert read_yaml(tmp_path / "c.yaml") == {"a": {"b": 1}}


def test_a_population_keeps_its_leading_zero():
    text = "samples: [07, 8, {label: 08, size: 010}]"
    assert parse_yaml(text, "c") == {"samples": ["07", 8, {"label": "08", "size": 10}]}
