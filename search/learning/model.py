"""What was learned. It lies beside the index, since unlike that it cannot be made again from the store."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from scrapy_forager.errors import ForagerError
from scrapy_forager.options import SearchWeights, values
from scrapy_forager.search.files import write_privately

_FORMAT = 1

Grades = dict[str, dict[str, float]]  # by query and URL


class Model(NamedTuple):
    weights: dict[str, float]  # of the six signals, and of any parts of relevance
    grades: Grades


DEFAULT = Model(SearchWeights()._asdict(), {})


def model_file(index: Path) -> Path:
    return index.with_suffix(".ranking.json")


def read_model(index: Path) -> Model:
    file = model_file(index)
    try:
        data = json.loads(file.read_bytes())
        if data["format"] != _FORMAT:
            raise ValueError("of another format")
        grades = {query: _numbers(pages, 0) for query, pages in data["grades"].items()}
        return Model(DEFAULT.weights | _numbers(data["weights"], -1), grades)
    except (FileNotFoundError, NotADirectoryError):
        return DEFAULT
    except OSError as error:
        raise ForagerError(f"The learned ranking {file} cannot be read: {error.strerror}.") from error
    except (ValueError, TypeError, KeyError, AttributeError):
        raise ForagerError(
            f"The learned ranking {file} is damaged, or from a later release."
            " Remove it with `scrapy forager learn --reset`."
        ) from None


def _numbers(named: dict[str, object], least: float) -> dict[str, float]:
    return {name: values.number(least, 1e6)(value) for name, value in named.items()}


def write_model(index: Path, model: Model) -> None:
    write_privately(model_file(index), json.dumps({"format": _FORMAT, **model._asdict()}, indent=1) + "\n")


def remove_model(index: Path) -> bool:
    """False if there was none."""
    try:
        model_file(index).unlink()
    except FileNotFoundError:
        return False
    except OSError as error:
        raise ForagerError(f"{model_file(index)} cannot be removed: {error.strerror}.") from error
    return True


def forget_grades(index: Path, is_forgotten: Callable[[str], object]) -> None:
    model = read_model(index)
    grades = {
        query: left
        for query, pages in model.grades.items()
        if (left := {url: grade for url, grade in pages.items() if not is_forgotten(url)})
    }
    if grades != model.grades:
        write_model(index, model._replace(grades=grades))
