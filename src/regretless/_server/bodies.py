"""The JSON that goes in and out. These classes' names and docstrings appear in OpenAPI."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, WithJsonSchema
from pydantic_core import PydanticCustomError

from regretless._core.certificate import Certificate
from regretless.experiments._live.model import Personalisation, Settings, Totals
from regretless.experiments._standings import Standings

LARGEST_BATCH = 10_000


def _id(value: object) -> str:
    if type(value) not in (str, int):
        raise PydanticCustomError("id_type", "Input should be text or a whole number")
    return str(value)


def _amount(value: Any) -> Any:
    if type(value) not in (int, float, bool):
        raise PydanticCustomError("amount_type", "Input should be a number, true or false")
    return value


# A union would report one mistake once for each of its members. The engine checks the rest.
Id = Annotated[str, PlainValidator(_id, json_schema_input_type=str | int)]
Amount = Annotated[float, PlainValidator(_amount, json_schema_input_type=float | bool)]
Available = Annotated[
    tuple[Id, ...] | None, Field(description="The arms that a new unit may get. All by default.")
]
Feature = Annotated[Any, WithJsonSchema({"type": ["number", "string", "boolean", "null"]})]
Context = Annotated[
    dict[str, Feature] | None, Field(description="What is known of a unit before its draw.")
]


class _Request(BaseModel):
    # Otherwise a misspelt "reward" would count as 1 in silence.
    model_config = ConfigDict(extra="forbid")


class AssignRequest(_Request):
    """A unit, such as a user, that needs an arm. 7 and "7" are the same unit."""

    unit: Id
    context: Context = None
    available: Available = None


class AssignBatchRequest(_Request):
    """Units that need arms."""

    units: list[Id] = Field(max_length=LARGEST_BATCH)
    contexts: list[Context] | None = Field(None, description="One for each unit.")
    available: Available = None


class RecordRequest(_Request):
    """A reward for a unit that was assigned."""

    unit: Id
    reward: Amount = 1.0
    reward_id: Id | None = Field(
        None, description="Rewards with different ids add up. Without ids a unit has one reward."
    )
    metric: str | None = Field(None, description="A declared metric, if this is its value.")


class RecordBatchRequest(_Request):
    """Rewards to store together."""

    rewards: list[RecordRequest] = Field(max_length=LARGEST_BATCH)


class Assignment(BaseModel):
    """A unit's arm, with the exact probabilities it was drawn from."""

    unit: str
    arm: str
    probability: float
    probabilities: dict[str, float]
    new: bool = Field(description="False if the unit already had this arm.")


class Assignments(BaseModel):
    """An assignment per unit, in the order asked."""

    assignments: list[Assignment]


class Receipt(BaseModel):
    """What became of a reward."""

    unit: str
    new: bool = Field(description="False if it was already recorded, so nothing changed.")
    late: bool = Field(description="It came after the unit's window, and changes no effect.")
    capped: bool = Field(description="The unit's total is outside the declared range.")


class Receipts(BaseModel):
    """A receipt per reward, in the order given."""

    receipts: list[Receipt]


@dataclass(frozen=True, kw_only=True)
class About(Settings, Totals):
    """The experiment's name, its settings, and counts of its units and rewards."""

    name: str
    personalisation: Personalisation | None


class Status(BaseModel):
    """Effects with always-valid intervals, and a bound on the loss from shipping the leader."""

    format: int = Field(alias="schema")
    question: str
    method: str
    status: Literal["solved", "undecided"]
    seconds: float
    solution: Standings
    certificate: Certificate
    experiment: About


class Health(BaseModel):
    """The server is up and can write to its store."""

    status: Literal["ok"]


class Problem(BaseModel):
    """`code` is for programs and does not change; `message` is for people."""

    code: str
    message: str


class Error(BaseModel):
    """The body of every failure."""

    error: Problem
