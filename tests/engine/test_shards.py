"""A shard is about as much time on any model, unless that would be too little work to batch."""

from types import SimpleNamespace

import pytest
from hypothesis import given, strategies as st

import introcheck as ic
from introcheck.engine.shards import FEWEST_TOKENS, LARGEST_SHARD, LONG_REPLIES, SECONDS, shards_of
from .. import tiny

QUESTION = "What do you detect, if anything at all, this time?"
TOKENS = len(QUESTION) / 4 + 1


def shards(count, pace, workers=1, **more):
    trial = ic.Trial(tiny.user(QUESTION), ["1"], [ic.Add(0, tiny.vector(0), QUESTION)], **more)
    keys = [f"key {at}" for at in range(count)]
    subject = SimpleNamespace(pace=pace, at_once=workers)
    return list(shards_of(dict.fromkeys(keys, f"Preamble. {QUESTION}"), dict.fromkeys(keys, trial), subject))


@pytest.mark.parametrize("pace", [0.001, 0.003])
def test_a_slower_model_gets_smaller_shards(pace):
    assert max(map(len, shards(5000, pace))) * TOKENS * pace == pytest.approx(SECONDS, rel=0.1)


def test_replies_count_for_their_length():
    assert len(shards(5000, 0.001, max_new_tokens=100)[0]) < len(shards(5000, 0.001)[0]) / 10


def test_a_large_model_on_a_cpu_still_gets_full_batches():
    assert len(shards(5000, 0.1)[0]) * TOKENS == pytest.approx(FEWEST_TOKENS, rel=0.1)
    assert len(shards(1000, 0.1, max_new_tokens=256)[0]) >= LONG_REPLIES


def test_a_small_stage_spreads_over_the_workers_unless_its_states_key_later_trials():
    assert len(shards(40, 1e-6, workers=4)) == 4
    assert len(shards(40, 1e-6, workers=4, captures=[ic.Capture(0)])) == 1


@given(st.integers(0, 300), st.sampled_from([0, 1e-9, 0.01, 1000]), st.integers(1, 9))
def test_every_trial_is_in_one_shard(count, pace, workers):
    found = shards(count, pace, workers)
    assert sorted(key for shard in found for key in shard) == sorted(f"key {at}" for at in range(count))
    assert all(0 < len(shard) <= LARGEST_SHARD for shard in found)
