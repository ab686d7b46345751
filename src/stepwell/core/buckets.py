"""A limit on how many runs or jobs go at once."""

from typing import ClassVar

from pydantic import Field, field_validator

from stepwell.core.errors import Failure, Invalid
from stepwell.core.jsonvalue import Json, as_items, decoded
from stepwell.core.model import Model
from stepwell.core.notes import Notes
from stepwell.core.variables.resolver import Items, Variables
from stepwell.core.variables.syntax import Path, parse_text


class Bucket(Model):
    root: ClassVar[str]
    """The variable under which a key reads the input."""

    key: str = Field(min_length=1, max_length=200)
    """Runs and jobs with the same key share a bucket. The key may read their input."""
    limit: int = Field(1, ge=1, le=10_000)
    """A run or job starts only while its bucket holds fewer than this many."""

    @field_validator("key")
    @classmethod
    def _reads_only_input(cls, key: str) -> str:
        for part in parse_text(key):
            if isinstance(part, Path) and part.root != cls.root:
                example = f"{{{{{cls.root}.{part.segments[-1] if part.segments else part.root}}}}}"
                raise ValueError(f'a key can read only the input, as in "{example}".')
        return key

    def key_for(self, input_: Json) -> str:
        """Return the bucket's key for this input. Raises Invalid."""
        return key_in(self.key, self.root, input_)


def key_in(template: str, root: str, input_: Json) -> str:
    """Make a key of an input, which may be RawJson. As `trigger`, the input is read as items.

    Raises Invalid if a part has no value, since all inputs that lack it would share a bucket.
    """
    input_ = decoded(input_)
    if root == "trigger" and not isinstance(input_, Items):
        input_ = Items(as_items(input_))
    variables, key = Variables({root: input_ or {}}, Notes()), ""
    for part in parse_text(template):
        try:
            text = part if isinstance(part, str) else variables.text_of(part)
        except Failure as failure:
            raise Invalid(f"The concurrency key cannot be made: {failure}") from None
        if isinstance(part, Path) and not text.strip():
            raise Invalid(f"The concurrency key needs {part.text}, which is missing or empty.")
        key += text
    return key
