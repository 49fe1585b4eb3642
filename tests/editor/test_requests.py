"""What the server refuses, through Flask's test client."""

import json

import pytest
from editor.scenes import RED, TOKEN, Work, disc, photo
from hypothesis import given, settings
from hypothesis import strategies as st

from grabseg.editor.guard import MAX_REQUEST_BYTES


@pytest.fixture(scope="module")
def picture(tmp_path_factory):
    return photo(tmp_path_factory.mktemp("requests") / "a.png", (disc(200, 150, 100), RED))


@pytest.fixture
def work(picture):
    return Work.cutting(picture)


@pytest.mark.parametrize("token", ["", "wrong", TOKEN[:-1], TOKEN + "x", "é"])
@pytest.mark.parametrize("path", ["", "static/main.js", "documents", "documents/0/sources/0"])
def test_nothing_is_served_without_the_token(work, token, path):
    with work.client.get(f"/{TOKEN}/{path}") as allowed:
        assert allowed.status_code == 200
    refused = work.client.get(f"/{token}/{path}" if token else f"/{path}")
    assert refused.status_code == 403 and TOKEN not in refused.text


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Host": "example.test", "Origin": "http://example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://localhost:1234"},
        {"Origin": "null"},
    ],
)
def test_other_hosts_and_origins_change_nothing(work, headers):
    assert work.post("/mark", json={"box": [0, 0, 99, 99]}, headers=headers).status_code in (
        400,
        403,
    )
    assert not work.get("").json["boxes"]


def test_a_forwarded_port_is_accepted(work):
    headers = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert work.post("/undo", headers=headers).status_code == 200


@pytest.mark.parametrize(
    "path",
    ["documents/1", "documents/0/sources/1", "static/../app.py", "static/%2e%2e/app.py", "a.png"],
)
def test_only_the_named_pictures_and_the_page_are_served(work, path):
    assert work.client.get(f"/{TOKEN}/{path}").status_code == 404


def test_a_large_request_is_refused(work):
    assert work.post("/mark", json={"box": [1] * MAX_REQUEST_BYTES}).status_code == 413


def stroke(label="1", radius="3", points="[1, 2]"):
    return f'{{"stroke": {{"label": {label}, "radius": {radius}, "points": {points}}}}}'


@pytest.mark.parametrize(
    "body",
    [
        "",
        "null",
        "[" * 50_000,
        '{"box": "1234"}',
        '{"box": [0, 0, NaN, 5]}',
        '{"box": [0, 0, 0, 5]}',
        '{"box": [900, 0, 5, 5]}',
        '{"keep": "common"}',
        stroke(label="0"),
        stroke(label="9"),
        stroke(radius="NaN"),
        stroke(radius="1e9"),
        stroke(points="[]"),
        stroke(points="[1, 2, 3]"),
        stroke(points="[1, Infinity]"),
        stroke(points=f"[1, {'9' * 400}]"),
        stroke(points=f"[1, {'9' * 5000}]"),
        stroke(points="[[1], [2]]"),
        stroke(points=str([1] * 8002)),
    ],
    ids=lambda body: body[:70],
)
def test_a_malformed_mark_is_refused_with_a_reason(work, body):
    response = work.post("/mark", data=body, content_type="application/json")
    assert response.status_code in (400, 422) and response.json["error"]
    assert not work.get("").json["canUndo"]


numbers = st.integers(-50, 450) | st.floats(-50, 450)
anything = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3), st.lists
)
marks = st.one_of(
    st.fixed_dictionaries({"box": st.lists(numbers, min_size=4, max_size=4) | anything}),
    st.fixed_dictionaries(
        {
            "stroke": st.fixed_dictionaries(
                {
                    "label": st.integers(0, 4),
                    "radius": st.floats(0, 51),
                    "points": st.lists(st.tuples(numbers, numbers), max_size=4).map(
                        lambda points: sum(points, ())
                    ),
                }
            )
        }
    ),
)


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(st.lists(marks, max_size=5), st.lists(numbers | anything, min_size=4, max_size=6))
def test_any_marks_give_a_result_or_a_refusal(picture, sent, view):
    work = Work.cutting(picture)
    for mark in sent:
        assert work.post("/mark", json=mark).status_code in (200, 422)
    work.state = work.get("").json
    assert work.get(f"{work.step}/doubt").status_code == 200
    assert work.get(f"{work.step}/result?view={json.dumps(view)[1:-1]}").status_code in (200, 422)
