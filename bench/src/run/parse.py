# Parses the modules at the top of Python's own library, and keeps the trees of every third.
import ast
import pathlib

trees = []
for number, path in enumerate(sorted(pathlib.Path(ast.__file__).parent.glob("*.py"))):
    tree = ast.parse(path.read_bytes())
    if number % 3 == 0:
        trees.append(tree)
