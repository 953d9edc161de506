from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from modeling.synthesis.sampling import PAPER_TEST_SHARE, Deck, next_splits


def test_the_papers_proportion_is_exact_and_replacements_restore_it():
    assert Counter(next_splits({}, 429, PAPER_TEST_SHARE)) == {"train": 329, "test": 100}
    assert Counter(next_splits({"train": 300, "test": 90}, 429, PAPER_TEST_SHARE)) == {
        "train": 29,
        "test": 10,
    }


@given(
    st.integers(2, 40), st.lists(st.integers(1, 30), max_size=5), st.floats(0.01, 0.99), st.integers(0, 99)
)
def test_no_entry_crosses_however_the_dataset_grows(size, steps, share, seed):
    used = []
    for grown, step in enumerate(steps):
        deck = Deck([str(number) for number in range(size + 3 * grown)], used, share, seed)
        have = Counter(split for _, split in used)
        used += [(deck.deal(split)[0], split) for split in next_splits(have, len(used) + step, share)]
    assert len(set(used)) == len({entry for entry, _ in used})


@given(st.integers(2, 40), st.integers(0, 60), st.integers(0, 99))
def test_a_run_in_two_parts_deals_what_one_run_does(size, first, seed):
    pool, splits = [str(number) for number in range(size)], next_splits({}, 60, PAPER_TEST_SHARE)

    def deal(splits, used):
        deck = Deck(pool, used, PAPER_TEST_SHARE, seed)
        return used + [(deck.deal(split)[0], split) for split in splits]

    assert deal(splits[first:], deal(splits[:first], [])) == deal(splits, [])


def test_429_entries_are_each_dealt_once():
    deck = Deck([str(number) for number in range(429)], [], PAPER_TEST_SHARE, 42)
    assert len({deck.deal(split)[0] for split in next_splits({}, 429, PAPER_TEST_SHARE)}) == 429


def test_draws_are_uniform_over_seeds():
    firsts = Counter(Deck(list("abcdefghij"), [], 0.3, seed).deal("test")[0] for seed in range(3000))
    assert len(firsts) == 10 and all(230 < count < 370 for count in firsts.values())
