"""A quick slice of the fuzzer of saved models."""

from fuzz_models import check_case


def test_damaged_models_are_refused_or_used_without_a_crash(tmp_path):
    outcomes = {check_case(seed, tmp_path) for seed in range(900)}
    assert outcomes == {
        f"{form} {fate}" for form in ("file", "pickle", "tree") for fate in ("refused", "used")
    }
