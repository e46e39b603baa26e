"""What the package imports is declared, and the private names that it uses still exist."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pkgutil import resolve_name

import pytest
from helpers import ROOT

NODES = [
    node
    for path in (ROOT / "fairseq_lowres").rglob("*.py")
    for node in ast.walk(ast.parse(path.read_bytes()))
]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = dict(PROJECT["optional-dependencies"])
DEVELOPERS = EXTRAS.pop("dev")
OPTIONAL = [line for lines in EXTRAS.values() for line in lines]
DECLARED = {re.match(r"[\w-]+", line)[0]: line for line in [*PROJECT["dependencies"], *OPTIONAL]}

# Other tests hold what they do: the metrics equal sacrebleu's, and the layers equal torch's.
PRIVATE = {
    "fairseq.dataclass:FairseqDataclass": ["_name"],
    "numba.core.caching:FunctionCache": ["_load_overload", "_guard_against_spurious_io_errors"],
    "sacrebleu.metrics:CHRF": ["_compute_f_score", "_remove_punctuation"],
    "sacrebleu.metrics:TER": ["_compute_score_from_stats"],
    "sacrebleu.metrics:lib_ter": [
        *("_shift", "_MAX_SHIFT_CANDIDATES", "_BEAM_WIDTH"),
        *("_OP_NOP", "_OP_SUB", "_OP_DEL", "_OP_INS"),
    ],
    "torch": ["_foreach_add_", "_foreach_lerp", "_foreach_lerp_", "_foreach_mul_"],
    "torch:cpu": ["_is_avx512_bf16_supported"],
    "torch:ops.mkldnn": ["_linear_pointwise"],
}
NAMED_TUPLE_METHODS = {"_replace", "_fields", "_asdict"}


def distributions_of(module):
    names = packages_distributions()[re.match(r"\w+", module)[0]]
    return {name.lower().replace("_", "-") for name in names}


def test_exactly_the_imported_packages_are_declared():
    modules = {alias.name for node in NODES if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in NODES if isinstance(node, ast.ImportFrom)}
    roots = {name.partition(".")[0] for name in modules}
    foreign = roots - sys.stdlib_module_names - {"fairseq_lowres"}
    assert set().union(*map(distributions_of, foreign)) == DECLARED.keys() - {"python-multipart"}


def test_developers_get_every_extra():
    assert set(OPTIONAL) <= set(DEVELOPERS)


def test_every_private_name_of_another_package_is_listed():
    attributes = [node for node in NODES if isinstance(node, ast.Attribute)]
    used = {node.attr for node in attributes}
    used |= {
        alias.name for node in NODES if isinstance(node, ast.ImportFrom) for alias in node.names
    }
    ours = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    ours |= {node.name for node in NODES if isinstance(node, ast.FunctionDef)}
    ours |= {node.id for node in NODES if isinstance(node, ast.Name)}
    private = {name for name in used - ours - NAMED_TUPLE_METHODS if re.match("_[^_]", name)}
    assert private == {name for names in PRIVATE.values() for name in names}


@pytest.mark.parametrize("owner", PRIVATE)
def test_the_private_names_exist_and_their_package_is_capped(owner):
    assert [name for name in PRIVATE[owner] if not hasattr(resolve_name(owner), name)] == []
    (package,) = distributions_of(owner)
    assert re.search("<|==", DECLARED[package])
