from pathlib import Path

from PIL import Image

from hebbkit import demos


def test_lists_every_demo(hebbkit):
    printed = hebbkit("demo")
    assert all(name in printed for name in demos.DEMOS)


def test_chocolate_walks_through_the_numbers(hebbkit):
    printed = hebbkit("demo chocolate")
    assert all(net in printed for net in ("3 4 0 1", "1 4 0 3", "1 3 0 2", "1 4 0 2"))
    assert Path("chocolate-demo/chocolate.png").exists()


def test_settings_reach_the_demo(hebbkit):
    assert "--side 5 --n-colours 300" in hebbkit("demo colours --side 5 --n-colours=300 --out o")
    with Image.open("o/colours.gif") as film:
        assert film.n_frames > 10
    assert "Did you mean '--side'" in hebbkit("demo colours --sid 5", 1)
    assert "Did you mean 'colours'" in hebbkit("demo colors", 1)


def test_a_count_out_of_range_is_refused(hebbkit):
    assert "n_patterns must be a whole number from 1" in hebbkit(
        "demo eigenvector --n-patterns 0", 1
    )
