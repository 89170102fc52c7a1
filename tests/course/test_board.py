"""The class board, on loopback, against servers and sockets that these tests start."""

import http.client
import json
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

import gpuedu as ge
from gpuedu.course.board import client
from gpuedu.course.board.room import RoomMessage
from gpuedu.course.board.tally import MAX_LEARNERS, BoardFull, Standings
from tests.course.small import make_course
from tests.tools import browser_page, serving


@pytest.fixture
def small(tmp_path):
    """The option for a course that is quick to load. A board also takes the exercises of other courses."""
    return "--course", make_course(tmp_path / "course").root


@pytest.fixture
def board(small):
    """The presenter's page, and the address and code that learners join with."""
    with serving("board", *small) as (page, printed):
        yield page, *re.search(r'ge.join\("(.+?)", "(.+?)"', printed).groups()


def ask(url, body=None):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=30)
    connection.request("GET" if body is None else "POST", f"{parts.path}?{parts.query}", body)
    with connection.getresponse() as reply:
        return reply.status, reply.read().decode()


def post(board, name, exercise="reduce-farther", verdict="failed", misconception="", **more):
    sent = {
        "code": board[2],
        "name": name,
        "exercise": exercise,
        "verdict": verdict,
        "misconception": misconception,
    }
    return ask(f"{board[1]}/check", json.dumps(sent | more))[0]


def summary(board):
    return json.loads(ask(board[0].replace("/?", "/summary?"))[1])


@pytest.mark.parametrize("small", [()], ids=["builtin"])
def test_the_presenter_sees_300_learners_live(board):
    def learn(number):
        name = "<img src=x onerror=alert(1)>" if number == 299 else f"Learner {number}"
        cause = "the sign is lost" if number % 3 else "thinking in a loop"
        tries = [("failed", cause)] * (3 if number >= 280 else 1) + [("passed", "")] * (number < 200)
        return {post(board, name, verdict=verdict, misconception=cause) for verdict, cause in tries}

    with browser_page() as page:
        page.goto(board[0])
        page.get_by_text("No check yet.").wait_for()
        with ThreadPoolExecutor(30) as pool:
            assert set().union(*pool.map(learn, range(300))) == {200}
        page.get_by_text("200 passed, 100 still trying").wait_for()
        page.get_by_text("Stuck: 20").wait_for()
        assert page.locator("#misconceptions li").first.inner_text().split("\n") == [
            "the sign is lost",
            "67 in reduce-farther",
        ]
        assert "<img src=x" in page.locator("#stuck").inner_text() and page.locator("img").count() == 0
        page.get_by_label("Hide names").check()
        assert "Learner 2" not in page.locator("#stuck").inner_text()
        # A fresh visit has none of the form state that a browser may restore on a reload.
        page.goto("about:blank")
        page.goto(board[0])
        page.get_by_text("Stuck: 20").wait_for()
        assert "Learner 2" not in page.locator("#stuck").inner_text()


def test_nothing_is_sent_until_a_learner_joins_and_then_never_code(board, monkeypatch, capsys):
    sent, real = [], client._post
    monkeypatch.setattr(client, "_post", lambda url, message: (real(url, message), sent.append(message))[0])
    ge.check("reduce-farther", max)
    ge.join(board[1], "WRONG", "Ada")
    assert "not this class's code" in capsys.readouterr().out
    ge.check("reduce-farther", max)
    ge.join(board[1], board[2].lower(), "Ada")
    ge.check("reduce-farther", max)
    deadline = time.monotonic() + 30
    while len(sent) < 3 and time.monotonic() < deadline:
        time.sleep(0.02)
    ge.leave()
    ge.check("reduce-farther", max)
    cause = "the largest value is not the largest size"
    assert sent[2:] == [
        {
            "code": board[2].lower(),
            "name": "Ada",
            "learner": sent[1]["learner"],
            "exercise": "reduce-farther",
            "verdict": "failed",
            "misconception": cause,
        }
    ]
    assert summary(board)["misconceptions"] == [
        {"misconception": cause, "exercise": "reduce-farther", "learners": 1}
    ]


def test_a_check_does_not_wait_for_a_board_that_is_away(board, monkeypatch, capsys):
    ge.join(board[1], board[2], "Ada")
    reached, released = threading.Event(), threading.Event()

    def stalled(url, message):
        reached.set()
        released.wait(60)
        raise ConnectionResetError

    monkeypatch.setattr(client, "_post", stalled)
    for _ in range(2):
        ge.check("reduce-latest", lambda a, b: b if b else a)
    assert reached.wait(30) and client._sending.locked()
    ge.leave()
    released.set()
    assert capsys.readouterr().out.count("right, 1 point") == 2


def test_joining_a_board_that_is_not_there_says_so(capsys):
    with socket.socket() as reserved:  # bound, so that nothing else has the port, but not listening
        reserved.bind(("127.0.0.1", 0))
        ge.join(f"127.0.0.1:{reserved.getsockname()[1]}", "CODE", "Ada")
    assert "Not joined" in capsys.readouterr().out and not client._membership()


def test_the_board_guards_its_page_and_limits_size_and_rate(board):
    assert [ask(f"{board[1]}/{path}")[0] for path in ("", "summary", f"summary?token={board[2]}")] == [
        403
    ] * 3
    assert post(board, "Ada", code="AAAA-AAAA") == 403
    refused = [
        ("x" * 41,),
        ("a\nb",),
        ("Ada", "no spaces"),
        ("Ada", "q", "maybe"),
        ("Ada", "q", "failed", "x" * 121),
        (7,),
    ]
    assert {post(board, *each) for each in refused} == {ask(f"{board[1]}/check", "[")[0]} == {400}
    assert post(board, "Ada", padding="x" * 3000) == 400
    assert summary(board)["learners"] == 0
    statuses = [post(board, "Flood") for _ in range(200)]
    assert statuses[:20] == [200] * 20 and 429 in statuses and post(board, "Bo") == 200


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_room_comes_back_after_a_kill_and_gets_what_was_checked_meanwhile(small, capsys, monkeypatch):
    monkeypatch.setattr(client, "_RETRY_SECONDS", 0.05)
    counts = lambda: {each["id"]: (each["passed"], each["trying"]) for each in summary([page])["exercises"]}
    with serving("board", *small) as (page, printed):
        address, code = re.search(r'ge.join\("(.+?)", "(.+?)"', printed).groups()
        ge.join(address, code, "Ada")
        ge.check("reduce-farther", max)
        eventually(counts)
    ge.check("reduce-latest", lambda a, b: b if b else a)
    with serving("board", *small, port=urlsplit(page).port) as (again, printed):
        assert again == page and code in printed and "is back" in printed
        eventually(lambda: counts() == {"reduce-farther": (0, 1), "reduce-latest": (1, 0)})
        assert summary([page])["learners"] == 1
    with serving("board", *small, "--new", port=urlsplit(page).port) as (again, printed):
        assert code not in printed and summary([again])["learners"] == 0
        ge.check("reduce-farther", max)
        eventually(client._turned_away.is_set)
        ge.check("reduce-farther", max)
        ge.leave()
    assert "The board has a new class code" in capsys.readouterr().out


def test_joining_under_another_name_leaves_no_ghost_and_takes_nobodys_place(board, capsys):
    assert [post(board, "Ada", learner="another") for _ in range(3)] == [200] * 3
    ge.join(board[1], board[2], "Ada")
    assert "on the board already" in capsys.readouterr().out
    ge.join(board[1], board[2], "Ada L")
    ge.leave()
    ge.join(board[1], board[2], "Ada Lee")
    assert "already" not in capsys.readouterr().out
    shown = summary(board)
    assert (shown["learners"], [each["name"] for each in shown["stuck"]]) == (2, ["Ada"])


def test_a_mistake_is_not_forgotten_when_a_later_exercise_is_passed():
    tally = Standings({}, lambda: 0)
    for _ in range(3):
        tally.note(RoomMessage(0, "1", "Ada", "first", "failed", "the sign is lost"))
        tally.note(RoomMessage(0, "1", "Ada", "second", "passed"))
    shown = tally.summary()
    assert shown["misconceptions"] == [
        {"misconception": "the sign is lost", "exercise": "first", "learners": 1}
    ]
    assert [each["exercise"] for each in shown["stuck"]] == ["first"]
    tally.note(RoomMessage(0, "on another machine", "Ada", "first", "passed"))
    shown = tally.summary()
    assert (shown["learners"], shown["misconceptions"], shown["stuck"]) == (1, [], [])


def test_time_alone_makes_a_learner_stuck_only_at_their_latest_exercise_and_not_for_ever():
    now = [0]
    tally = Standings({}, lambda: now[0])
    stuck = lambda: [each["exercise"] for each in tally.summary()["stuck"]]
    tally.note(RoomMessage(0, "1", "Ada", "first", "failed"))
    assert stuck() == []
    now[0] = 300
    assert stuck() == ["first"]
    tally.note(RoomMessage(300, "1", "Ada", "second", "failed"))
    assert stuck() == []
    now[0] = 1300
    assert stuck() == []
    with pytest.raises(BoardFull):
        for number in range(MAX_LEARNERS):
            tally.note(RoomMessage(0, f"id {number}", str(number)))
