"""Recipes and shopping lists. Both map an ingredient to its amount in grams."""

Amounts = dict[str, float]


def scale(recipe: Amounts, serves: int, guests: int) -> Amounts:
    """What it takes to feed `guests` from a recipe that is written for `serves`."""
    return {name: grams * guests // serves for name, grams in recipe.items()}


def shopping_list(recipes: list[Amounts], stock: Amounts) -> Amounts:
    """What must be bought to cook them all."""
    needed: Amounts = {}
    for recipe in recipes:
        for name, grams in recipe.items():
            needed[name] = grams
    missing = {name: grams - stock.get(name, 0) for name, grams in needed.items()}
    return {name: grams for name, grams in missing.items() if grams > 0}
