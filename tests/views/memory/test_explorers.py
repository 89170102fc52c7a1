import numpy as np

import gpuedu as ge


def test_editing_a_struct():
    editor = ge.explore(ge.layout(np.dtype([("a", "u1"), ("z", "c16")])))
    assert editor.result.offsets == (0, 1)
    editor.abi.value = "c"
    assert editor.result.offsets == (0, 8)
    editor.abi.value = "cuda"
    assert editor.result.offsets == (0, 16)
    assert "cuda::std::complex&lt;double&gt; z;" in editor.code.value

    editor.chosen.index = 1
    editor.add.click()
    editor.name.value, editor.type.value, editor.length.value = "n", "int16", 3
    assert (editor.result.names, editor.result.sizes, editor.result.itemsize) == (
        ("a", "z", "n"),
        (1, 16, 6),
        48,
    )
    editor.tighten.click()
    assert (editor.result.names, editor.result.itemsize) == (("z", "n", "a"), 32)
    editor.down.click()
    assert editor.result.names == ("n", "z", "a")
    editor.remove.click()
    editor.field_align.value, editor.align.value = 8, 64
    assert (editor.result.names, editor.result.offsets, editor.result.itemsize) == (("n", "a"), (0, 8), 64)
    assert "64 bytes" in editor.image.value

    editor.abi.value = "as given"
    assert (editor.result.names, editor.result.offsets) == (("a", "z"), (0, 1))


def test_a_refused_edit_is_explained_and_loses_nothing():
    editor = ge.explore(ge.layout([("a", "u1"), ("p", [("x", "S3")], (2, 2))], "c"))
    editor.name.value = "p"
    assert "two fields are called" in editor.message.value
    assert editor.name.value == "a"
    editor.down.click()
    assert (editor.message.value, editor.result.names, editor.result.itemsize) == ("", ("p", "a"), 13)


def test_permuting_slicing_and_picking_an_index():
    cube = np.arange(24).reshape(2, 3, 4)
    explorer = ge.explore(ge.strides(cube, index=(1, 0, 2)))
    assert explorer.result.offsets == (14,)
    explorer.permutations[0].value = "1, 2, 0"
    explorer.slices[0].value = "::-1, 1:"
    explorer.index.value = "0, 2, 1"
    view = cube.transpose(1, 2, 0)[::-1, 1:]
    assert explorer.result.offsets == (view[0, 2, 1],)
    explorer.forward.click()
    assert (explorer.index.value, explorer.result.offsets) == ("1, 0, 0", (view[1, 0, 0],))

    for box, typed, words in [
        (explorer.index, "9, 9, 9", "outside axis 0"),
        (explorer.slices[0], "a:b", "write a slice"),
        (explorer.permutations[0], "0, 0, 1", "names each axis"),
    ]:
        box.value = typed
        assert words in explorer.message.value
        assert explorer.result.shape == view.shape


def test_sliding_past_the_budget():
    explorer = ge.explore(ge.launch_budget(512, 8, rank=12))
    assert "fits the limit" in explorer.scene.alt
    explorer.children[0].children[2].value = 13
    assert "the launch fails" in explorer.scene.alt
