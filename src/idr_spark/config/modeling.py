"""The `modeling:` section of a configuration."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Effort = Literal["low", "medium", "high"]

# What a column holds. The role decides how its values are cleaned and compared.
Role = Literal[
    "first_name",
    "last_name",
    "full_name",
    "company",
    "email",
    "phone",
    "date",
    "date_part",
    "address",
    "postcode",
    "place",
    "id",
    "category",
    "text",
]


class ModelingSettings(BaseModel):
    """How a matching model is trained."""

    model_config = ConfigDict(frozen=True, extra="forbid", protected_namespaces=())

    model_quality: Effort = Field("medium", description="How wide the search for candidate pairs is.")
    model_passes: Effort = Field("medium", description="How many training passes refine the weights.")
    model_instructions: str | None = Field(None, description="Free-text guidance, read by `model_endpoint`.")
    model_endpoint: str | None = Field(None, description="The name of a Databricks serving endpoint.")
    ignore_input_columns: list[str] = Field(default_factory=list, description="Never read by modeling.")
    fields: dict[str, Role] = Field(
        default_factory=dict,
        description="Attributes to compare, with their roles. Empty: every attribute, with inferred roles.",
    )
    pairs_per_record: float | None = Field(
        None, gt=0, description="The budget of candidate pairs per record. Unset: from `model_quality`."
    )
