"""Prints the public names of the `fedcomm` package, with their signatures."""

import ast
import inspect
import re
from pathlib import Path

import fedcomm


def signature(name, function):
    return f"{name}{inspect.signature(function)}".replace('"', "").replace("'", "")


def describe_class(name, kind):
    bases = [base.__name__ for base in kind.__mro__[1:] if issubclass(base, Exception)]
    yield f"class {name}({', '.join(bases)})"
    for field, annotation in getattr(kind, "__annotations__", {}).items():
        if not field.startswith("_"):
            yield f"{name}.{field}: {annotation}"
    for member, value in inspect.getmembers(kind):
        if member.startswith("_") and member not in ("__enter__", "__exit__"):
            continue
        if isinstance(value, property):
            yield f"{name}.{member}: {value.fget.__annotations__['return']}"
        elif inspect.isfunction(value):
            shown = signature(f"{name}.{member}", value)
            # One that waits has borrowed the signature of the one that starts a request.
            waits = hasattr(value, "__wrapped__")
            yield re.sub(r"-> Request\[(.*)\]$", r"-> \1", shown) if waits else shown


def describe_package():
    for name in fedcomm.__all__:
        value = getattr(fedcomm, name)
        yield from (
            describe_class(name, value) if inspect.isclass(value) else [signature(name, value)]
        )
    yield f"Options: {', '.join(fedcomm._handle.Options.__annotations__)}"


def describe_backend():
    """From the source, so that it needs no PyTorch."""
    folder = Path(fedcomm.__file__).with_name("torch")
    statements = [s for path in folder.glob("*.py") for s in ast.parse(path.read_text()).body]
    (names,) = [s.value for s in statements if ast.unparse(s).startswith("__all__ =")]
    definitions = {getattr(statement, "name", None): statement for statement in statements}
    for name in ast.literal_eval(names):
        found = definitions[name]
        if isinstance(found, ast.ClassDef):
            (found,) = [s for s in found.body if getattr(s, "name", None) == "__init__"]
        yield f"torch.{name}({ast.unparse(found.args)}) -> {ast.unparse(found.returns)}"


if __name__ == "__main__":
    print(*describe_package(), *describe_backend(), sep="\n")
