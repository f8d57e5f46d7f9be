"""What a variable is compared with: the reference's value, within a tolerance that follows its size."""

from ..core.errors import GradekitError
from ..core.observation import Observation
from ..core.outline import Expected
from ..core.values import pack
from ..questions.cases import variable_in
from .formats.draft import DraftCase
from .inputs import opaque_in
from .tolerance import default_atol


def recorded_value(draft: DraftCase, observation: Observation) -> Expected:
    packed, value = variable_in(observation)
    if kind := opaque_in(value):
        raise GradekitError(
            f"`{draft.variable}` holds an object of type {kind}, which cannot be compared. Test it in a test cell"
        )
    atol = default_atol([value], [value]) if draft.atol is None else (draft.atol, {})
    return Expected(
        name=draft.variable,
        value=packed,
        rtol=draft.rtol,
        atol=bytes(pack(atol)),
        atol_is_authors=draft.atol is not None,
    )
