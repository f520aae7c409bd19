"""Staging: the translated function runs on stand-ins, which call the builder.

This module is all of staging that a spelling imports. A spelling is plain Python over stand-ins. It
registers functions with `implements` and methods with `method`. It builds with `emit`, `branch` and
`loop`, or has its own control flow staged with `translated`. To raise as Python would, it raises,
or uses `check` for what only the run can tell. For a gap in eddy it calls `refuse`.
"""

from eddy.staging import convert
from eddy.staging.builtins import sequences, strings
from eddy.staging.core import control, frozen, iteration, joins, lists, objects, standins
from eddy.staging.core.control import (
    DEAD,
    bound,
    branch,
    constant,
    distribute,
    each,
    is_integer,
    matches,
    pin,
    refuse_unless,
    relabel,
    select,
    staging_errors,
    truth,
)
from eddy.staging.core.iteration import (
    Range,
    Variable,
    Walk,
    as_index,
    extend,
    fixed_length,
    iterator,
    list_of,
    row,
    spread,
    unpack,
    walk,
)
from eddy.staging.core.joins import Join
from eddy.staging.core.loops import loop
from eddy.staging.core.patterns import NOTHING, ListOf, OneOf, Pattern, PyTree, Slot
from eddy.staging.core.proxies import ArrayProxy, Derived, new_derived
from eddy.staging.core.pytrees import put_together, take_apart
from eddy.staging.core.stage import (
    UNBOUND,
    Broadcast,
    Location,
    Marker,
    Memory,
    NeedsConstant,
    Restart,
    Stage,
    Unreachable,
    current,
    is_staging,
    is_users,
    not_staging,
    python,
    refuse,
)
from eddy.staging.core.standins import (
    BOOL,
    COMPLEX,
    DTYPES,
    FLOAT,
    INT,
    MOST_INT,
    NUMBER_TYPES,
    Array,
    Choice,
    Composite,
    Function,
    List,
    ListType,
    Number,
    Scalar,
    StandIn,
    Tensor,
    as_dtype,
    as_number,
    as_tensor,
    check,
    class_of,
    emit,
    emit_values,
    is_complex,
    is_static,
    is_wide,
    leaves,
    literal_array,
    method,
    python_dtype,
    type_of,
    wrap,
)
from eddy.staging.core.types import Args, Integer, Keys, Kwargs, Real, Staged
from eddy.staging.core.upcalls import upcalls
from eddy.staging.core.views import is_writeable, new_view, will_store
from eddy.staging.driver import Request, StagedFunction, room_for_staging, stage_function
from eddy.staging.model import calls, construction, protocols, raising, text
from eddy.staging.model.attributes import get_attribute
from eddy.staging.model.calls import (
    Undecided,
    call,
    call_library,
    implementation,
    implements,
    translated,
    when_imported,
)
from eddy.staging.model.searching import fails
from eddy.staging.model.subscripts import get_item
from eddy.staging.model.text import escaped
from eddy.staging.outer import results
from eddy.staging.outer.capture import Capture
from eddy.staging.outer.guards import Expect, Read, Step
from eddy.staging.outer.results import Template, count_of

upcalls.require_apart = frozen.require_apart
upcalls.unify = joins.unify
upcalls.object_truth = protocols.object_truth
upcalls.object_iterable = protocols.object_iterable
upcalls.object_index = protocols.object_index
upcalls.call_object = construction.call_object
upcalls.raise_at_run_time = raising.raise_at_run_time
upcalls.reported_error = raising.reported_error
upcalls.sequences = sequences
upcalls.percent_format = strings.percent_format
upcalls.runtime = convert

__all__ = [
    "BOOL",
    "COMPLEX",
    "DEAD",
    "DTYPES",
    "FLOAT",
    "INT",
    "MOST_INT",
    "NOTHING",
    "NUMBER_TYPES",
    "UNBOUND",
    "Args",
    "Array",
    "ArrayProxy",
    "Broadcast",
    "Capture",
    "Choice",
    "Composite",
    "Derived",
    "Expect",
    "Function",
    "Integer",
    "Join",
    "Keys",
    "Kwargs",
    "List",
    "ListOf",
    "ListType",
    "Location",
    "Marker",
    "Memory",
    "NeedsConstant",
    "Number",
    "OneOf",
    "Pattern",
    "PyTree",
    "Range",
    "Read",
    "Real",
    "Request",
    "Restart",
    "Scalar",
    "Slot",
    "Stage",
    "Staged",
    "StagedFunction",
    "StandIn",
    "Step",
    "Template",
    "Tensor",
    "Undecided",
    "Unreachable",
    "Variable",
    "Walk",
    "as_dtype",
    "as_index",
    "as_number",
    "as_tensor",
    "bound",
    "branch",
    "call",
    "call_library",
    "calls",
    "check",
    "class_of",
    "constant",
    "control",
    "count_of",
    "current",
    "distribute",
    "each",
    "emit",
    "emit_values",
    "escaped",
    "extend",
    "fails",
    "fixed_length",
    "frozen",
    "get_attribute",
    "get_item",
    "implementation",
    "implements",
    "is_complex",
    "is_integer",
    "is_staging",
    "is_static",
    "is_users",
    "is_wide",
    "is_writeable",
    "iteration",
    "iterator",
    "leaves",
    "list_of",
    "lists",
    "literal_array",
    "loop",
    "matches",
    "method",
    "new_derived",
    "new_view",
    "not_staging",
    "objects",
    "pin",
    "put_together",
    "python",
    "python_dtype",
    "refuse",
    "refuse_unless",
    "relabel",
    "results",
    "room_for_staging",
    "row",
    "select",
    "spread",
    "stage_function",
    "staging_errors",
    "standins",
    "take_apart",
    "text",
    "translated",
    "truth",
    "type_of",
    "unpack",
    "walk",
    "when_imported",
    "will_store",
    "wrap",
]
