"""A floor for property tests that allow a refusal, which code that always refused would otherwise pass."""

import contextlib

import fairk


def assert_successes(check, seeds, *, at_least):
    """Call `check` on each seed. It may raise ConstraintError, but must return for `at_least` of them."""
    successes = 0
    for seed in seeds:
        try:
            with contextlib.suppress(fairk.ConstraintError):
                check(seed)
                successes += 1
        except Exception as error:
            error.add_note(f"The seed was {seed}.")
            raise
    assert successes >= at_least, f"only {successes} of {len(seeds)} requests were met"
