from typing import Any

from authors_env.networks.validation import _check_learning, _on_a_copy, check_outputs, sample_positions


def refuse_unless_it_keeps_the_contract(name: str, network: Any, spec: Any) -> tuple[int, int]:
    check_outputs(name, network, spec)
    with _on_a_copy(name, network, spec) as copy:
        return _check_learning(copy, *sample_positions(spec))
