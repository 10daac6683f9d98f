import unittest

from pantry import scale, shopping_list


class Pantry(unittest.TestCase):
    def test_half_a_recipe_keeps_its_salt(self) -> None:
        assert scale({"salt": 1}, serves=4, guests=2) == {"salt": 0.5}

    def test_two_recipes_need_twice_the_flour(self) -> None:
        assert shopping_list([{"flour": 200}, {"flour": 200}], {}) == {"flour": 400}

    def test_different_amounts_add_up(self) -> None:
        recipes: list[dict[str, float]] = [{"flour": 100, "salt": 2}, {"flour": 250}]
        assert shopping_list(recipes, {"flour": 50, "salt": 9}) == {"flour": 300}
