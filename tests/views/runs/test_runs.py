import numpy as np
import pytest

import gpuedu as ge
from gpuedu import views
from gpuedu.simulator import host
from gpuedu.views.palette import RED
from gpuedu.views.scene import PAGE, Shape
from tests.simulator.corpus import CASES


def simulate(name):
    case = CASES[name]
    options = {"shared_bytes": case.shared_bytes, "step_limit": 1000}
    return ge.simulate(case.kernel, case.grid, case.block, *case.arguments(host), **options)


@pytest.mark.parametrize("name", CASES)
def test_every_run_fits_the_page_and_marks_only_races(name):
    run = simulate(name)
    scene = views.picture(run)
    assert scene.bounds()[2] <= PAGE + 10
    red_wires = [mark for mark in scene.marks if isinstance(mark, Shape) and mark.stroke == RED]
    assert len(red_wires) == 2 * (CASES[name].bug == "race")
    assert all(finding.message in repr(run) for finding in run.findings)


def test_a_step_shows_shared_memory_and_what_is_unwritten():
    assert repr(simulate("slots_left_unwritten").steps[2]).endswith("partial: 9 10 ? ? ? ? ? ?")


def test_explore_steps_through_barriers():
    widget = ge.explore(simulate("tree_sum"))
    first = widget.image.value
    widget.step(1)
    assert widget.slider.max == 6
    assert widget.image.value != first


def test_a_refused_launch_still_shows():
    run = ge.simulate(CASES["never_ends"].kernel, 1, 2000, np.zeros(1))
    assert "2,000 threads" in views.picture(run).alt
    assert "2,000 threads" in ge.explore(run).scene.alt
