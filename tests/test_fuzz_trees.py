"""The first few hundred cases of the differential fuzzer."""

import pytest
from fuzz_trees import check_case


@pytest.mark.parametrize("seed", range(300))
def test_a_random_fit_agrees_with_brute_force_and_every_export(seed, tmp_path):
    check_case(seed, tmp_path)
