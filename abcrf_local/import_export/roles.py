"""Which columns are statistics and which are parameters: as declared, or else asked."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.import_export.options import NONE, Command

#: The genotyping errors that our own tables hold as parameters, perhaps with a marker set's name.
ERROR_PARAMETER = re.compile(
    r"((miscall|dropout|null_allele|base_error)_rate|(false_snp|paralog|imputed)_share"
    r"|singleton_loss|error_spread)(_.+)?"
)
_INDEX_NAME = re.compile(
    r"(row|sim|simulation|rep|replicate|iter|iteration|run|job|task|batch|random)?[ ._]?"
    r"(id|index|idx|no|number|names?|seed)?|(?-i:X\.\d+|\.\.\.\d+)",
    re.I,
)


def numbers_rows(name: str, first_cells: Sequence[str]) -> bool:
    """Whether a column of whole numbers is headed as an index, or counts up by one."""
    if not first_cells or not all(re.fullmatch(r"-?\d+(\.0*)?", cell) for cell in first_cells):
        return False
    steps = np.diff(np.array(first_cells, float))
    counts_up = len(steps) > 2 and bool(np.mean(steps == 1) > 0.75)
    is_read_by_r = name == "X" and len(set(first_cells)) == len(first_cells) > 3
    return counts_up or is_read_by_r or bool(_INDEX_NAME.fullmatch(name))


def which_are_parameters(place: str, names: Sequence[str], command: Command) -> InputError:
    """The question about a file that says nothing of its columns' roles."""
    errors = [i for i, name in enumerate(names) if ERROR_PARAMETER.fullmatch(name)]
    if errors:
        answer = names[: errors[-1] + 1]
        case = "if abclocal exported it and its parameters end with " + answer[-1]
    else:
        answer, case = [NONE], "if all are statistics"
    return InputError(
        f"{place} does not say which of its columns are parameters ({listing(names, 40)}), and a "
        "parameter among the statistics would give the model away. Name them, as in N1,t*,4-8:\n"
        f"  {command.with_parameters(['COLUMNS'])}\nor, {case}, run\n"
        f"  {command.with_parameters(answer)}"
    )


def are_these_parameters(cause: str, names: Sequence[str], command: Command) -> str:
    """The question about columns that cannot be ordinary statistics."""
    dropping = replace(command.options, drop=[*command.options.drop, *names])
    return (
        f"{cause}. If they are parameters, run\n  {command.with_parameters(names)}\n"
        f"or leave them out with\n  {replace(command, options=dropping)}"
    )
