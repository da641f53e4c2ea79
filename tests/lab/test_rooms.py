"""The rooms without a browser."""

import contextvars
import io
import json
import threading
import weakref
import zipfile
from urllib.parse import parse_qsl

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hebbkit as hk
from hebbkit import demos
from hebbkit.io.tlearn.project import BUNDLED
from hebbkit.lab import drawing
from hebbkit.lab.displays import DISPLAYS
from hebbkit.lab.room import Room
from hebbkit.lab.rooms import ROOMS
from hebbkit.lab.settings import Choice, Number


def opened(name, **settings):
    room = ROOMS[name]().ready()
    room.change(settings)
    return room


def played(room, frames=10_000):
    for _ in range(frames):
        if not room.play():
            break
    assert drawing.stage(room)
    return room


def rerun(room):
    exec(room.python(), names := {})
    return names


def test_the_associators_program():
    room = played(opened("associator", rule="delta", rate=0.2, threshold=0.5))
    room.press("cut", "4:2")
    assert room.n_steps == 20
    assert_array_equal(rerun(room)["net"].weights_, room.tested().weights_)
    assert room.tested().weights_[3, 1] == 0 != room.net.weights_[3, 1]


@pytest.mark.parametrize("settings", [{}, {"temperature": 0.5}, {"update": "synchronous"}])
def test_the_attractors_program(settings):
    room = played(opened("attractor", seed=3, **settings), 9)
    assert_array_equal(rerun(room)["state"], room.states[room.n_steps])


@pytest.mark.parametrize("model", ROOMS["detectors"]().form()["model"].options)
def test_the_detectors_program(model):
    room = opened("detectors", model=model)
    room.step()
    assert_allclose(played(room, 20).layer.weights_, rerun(room)["layer"].weights_, atol=1e-12)


def test_the_maps_program():
    room = played(opened("maps", rows=1, columns=30, shape="ring"), 40)
    assert_array_equal(rerun(room)["net"].weights_, room.net.weights_)


def test_the_cortex_program_closes_the_eye_when_the_user_did():
    room = played(opened("cortex"), 5)
    room.change({"closed": "left"})
    names = rerun(played(room, 7))
    assert_array_equal(names["stripes"].weights_, room.stripes.weights_)
    assert_array_equal(names["net"].weights_, room.net.weights_)


@pytest.mark.parametrize("frames", [3, 100])
def test_the_tables_program(frames):
    room = played(opened("table", table="iris"), frames)
    shown = room.model.codebook_ if room.report else room.progress.weights
    assert_array_equal(rerun(room)["model"].codebook_, shown)


@pytest.mark.parametrize("project", ["pa", "xor", "letters"])
def test_the_tlearn_program_follows_each_change(project):
    room = played(opened("tlearn", project=project, seed=2, every=7), 3)
    room.change({"learning_rate": 0.2, "order": "random", "nodes": "1-2", "percent": 50})
    played(room, 2)
    zipfile.ZipFile(io.BytesIO(room.downloads()["project.zip"]())).extractall()
    assert_array_equal(rerun(room)["net"].weights_, room.trial().net.weights_)


@pytest.mark.parametrize("project", ["and", "xor", "encoder"])
def test_bundled_projects_learn_with_their_presets(project):
    room = played(opened("tlearn", project=project))
    assert room.net.n_sweeps_ == room["sweeps"]
    assert_array_equal(room.net.predict(room.X).round(), room.y)


def test_every_display_draws():
    room = played(opened("tlearn", project="letters"), 2)
    for display in DISPLAYS:
        room.press("display", display)
        assert "problem" not in room.scene()
        assert drawing.stage(room)


@pytest.mark.parametrize("name", ["associator", "attractor", "maps", "cortex", "tlearn"])
def test_each_setting_runs_at_its_limits_or_says_why_not(name):
    for key, setting in ROOMS[name]().form().items():
        extremes = (setting.low, setting.high) if isinstance(setting, Number) else ()
        for value in setting.options if isinstance(setting, Choice) else extremes:
            if value not in ("your own", "novel data"):
                played(opened(name, **{key: value}), 2)
        if extremes:
            with pytest.raises(hk.InputError, match=r"must be.* to "):
                opened(name, **{key: setting.high + 1})


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("associator", {"pairs": "é&= 10 01\nb 01 10", "threshold": 0.5, "cuts": "1:2"}),
        ("tlearn", {"project": "xor", "learning_rate": 0.1, "names": "a\nb\nc\nd"}),
        ("table", {"table": "iris", "learn": ["petal width (cm)"]}),
        ("detectors", {"model": "Winner takes all", "units": 2, "seed": 7}),
        ("demos", {"demo": "conditioning", "design": "5 A+"}),
    ],
)
def test_links_and_exercises_carry_the_settings(name, settings):
    room, linked, loaded = opened(name, **settings), opened(name), opened(name)
    linked.follow(dict(parse_qsl(room.link()[0], keep_blank_values=True)))
    loaded.open_exercise({"x.json": room.exercise()})
    assert linked.values == loaded.values == room.values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[1]", "not an exercise"),
        ({"hebbkit_exercise": 2}, "later hebbkit"),
        ({"room": "maps"}, "for the 'maps' room"),
        ({"settings": {"pears": ""}}, "Did you mean 'pairs'"),
        ({"settings": {"pairs": 5}}, "takes a value like"),
        ({"settings": {"rate": "1; import os"}}, "must be from"),
        ({"settings": {"pairs": "a 10 1\nb 1 1"}}, "line 2: this has 1 inputs"),
    ],
)
def test_a_bad_exercise_changes_nothing(content, message):
    room = played(opened("associator", pairs="mine 11 10"))
    before = room.exercise(), room.python()
    text = content if isinstance(content, str) else json.dumps(json.loads(before[0]) | content)
    with pytest.raises(hk.InputError, match=message):
        room.open_exercise({"x.json": text.encode()})
    assert (room.ready().exercise(), room.python()) == before


def test_a_broken_project_opens_for_mending_unless_it_would_replace_edits():
    files = {
        f"XOR{s.upper()}": (BUNDLED / f"xor{s}").read_bytes() for s in (".cf", ".data", ".teach")
    }
    files["XOR.CF"] = files["XOR.CF"].replace(b"inputs", b"imputs")
    fresh, edited = opened("tlearn"), opened("tlearn", names="mine\nyours")
    for room in (fresh, edited):
        with pytest.raises(hk.InputError, match=r"\.cf, line 3"):
            room.upload(files)
    assert "imputs" in fresh["cf"]
    assert (edited["names"], edited["project"]) == ("mine\nyours", "pa")


def test_a_mistyped_column_can_be_unticked():
    room = opened("table")
    rows = "".join(f"{n * n % 7},{n * 3 % 5},{'1O' if n == 4 else n % 3}\n" for n in range(30))
    room.upload({"../mine.csv": f"a,b,c\n{rows}".encode()})
    with pytest.raises(hk.InputError, match=r"mine.csv, line 6, column 'c'"):
        room.step()
    room.change({"learn": ["a", "b"]})
    assert room.downloads()["rows.csv"]().count(b"\n") == 31


def test_every_demo_has_a_form_that_takes_its_defaults():
    for name in demos.DEMOS:
        room = opened("demos", demo=name)
        room.change(dict(room.values))
        assert room.options.keys() == {"seed", *room.preset(name)}


def test_a_paused_fit_has_no_thread_and_goes_on_in_any_context():
    """The page runs each job in a context of its own, on any thread of a pool."""
    room = opened("table", table="iris")
    before = set(threading.enumerate())
    room.step()
    assert room.progress.step == 1
    assert [t for t in set(threading.enumerate()) - before if "hebbkit" not in t.name] == []
    while contextvars.copy_context().run(room.play):
        pass
    assert_array_equal(room.model.codebook_, rerun(room)["model"].codebook_)


def test_closing_a_room_lets_go_of_its_paused_fit():
    room = opened("table", table="iris")
    room.step()
    steps = weakref.ref(room._steps)
    room.close()
    assert steps() is None


def test_controls_follow_the_models_declarations():
    def control(model, name, given):
        class Trial(Room):
            models = (model,)

            def settings(self, leader):
                return {name: given}

        return Trial().form()[name]

    order = control("Network", "order", Choice("Order", "random"))
    assert order.options == ("sequential", "shuffled", "random")
    narrowed = Choice("Shape", "bubble", ("bubble",))
    assert control("KohonenSheet", "neighbourhood", narrowed) == narrowed
    assert control("ElasticNet", "side", Number("Side", 20, 2, 99)) == Number("Side", 20, 8, 99)
    with pytest.raises(hk.InputError, match="Order must be one of"):
        control("Network", "order", Choice("Order", "random", ("backwards",)))
    with pytest.raises(hk.InputError, match="above 0"):
        control("KohonenSheet", "learning_rate", Number("Rate", 0.1, 0))


@pytest.mark.parametrize(
    ("name", "key", "offered"),
    [
        ("attractor", "update", "asynchronous synchronous"),
        ("detectors", "match", "dot projection distance"),
        ("detectors", "constraint", "none unit-length orthonormal shared-inputs bounds"),
        ("maps", "shape", "square triangle ring ellipse clusters"),
        ("maps", "neighbourhood", "gaussian bubble"),
        ("table", "scale", "standard robust none"),
        ("table", "metric", "euclidean cosine correlation manhattan"),
        ("tlearn", "rule", "backprop hebb"),
        ("tlearn", "loss", "squared cross-entropy"),
        ("cortex", "closed", "neither left right"),
    ],
)
def test_every_choice_that_a_released_link_can_hold_is_still_offered(name, key, offered):
    assert set(offered.split()) <= set(ROOMS[name]().form()[key].options)
