from itertools import chain

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fairseq_lowres.arrays.numbering import Vocabulary, pair_keys, split_keys
from fairseq_lowres.arrays.ragged import (
    Ragged,
    best_first,
    concatenated_ranges,
    equal_ranges,
    even_stretches,
    row_argmax,
    row_starts,
    span_sums,
)

ROWS = st.lists(st.lists(st.integers(0, 5), max_size=4), min_size=1)


@given(ROWS)
def test_the_helpers_agree_with_loops_over_lists(rows):
    ragged = Ragged.of(rows)
    starts, sizes = row_starts(ragged.sizes), ragged.sizes
    assert ragged.row_numbers.tolist() == [at for at, row in enumerate(rows) for _ in row]
    assert span_sums(ragged.values, starts, starts + sizes).tolist() == list(map(sum, rows))
    backwards = ragged.values[concatenated_ranges(starts[::-1], sizes[::-1])]
    assert backwards.tolist() == list(chain(*rows[::-1]))
    filled = sizes > 0
    best = row_argmax(ragged.values, sizes[filled]) - starts[filled]
    assert best.tolist() == [row.index(max(row)) for row in rows if row]
    found = equal_ranges(ragged.row_numbers, np.arange(len(rows)))
    assert np.array_equal(found, (starts, sizes))


@given(st.lists(st.tuples(*[st.integers(0, 2**31 - 1)] * 2), min_size=1))
def test_keys_sort_as_their_pairs_and_give_them_back(pairs):
    keys = pair_keys(*np.array(pairs, np.int32).T)
    assert list(zip(*split_keys(np.sort(keys)), strict=True)) == sorted(pairs)


def test_an_extension_agrees_with_its_vocabulary_and_leaves_it_alone():
    vocabulary = Vocabulary(["a", "b"])
    extension = vocabulary.extension()
    text = extension.encode([["c", "b"], [], ["c", "d", "a"]])
    assert text.rows() == [[2, 1], [], [2, 3, 0]]
    assert extension.decode(text) == [["c", "b"], [], ["c", "d", "a"]]
    assert (vocabulary, vocabulary.words) == ({"a": 0, "b": 1}, ["a", "b"])


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(-99, 99, width=32).filter(bool))))
def test_one_sort_puts_each_rows_best_first(entries):
    rows, scores = np.array(entries).reshape(-1, 2).T
    assert best_first(rows, scores).tolist() == np.lexsort((-scores, rows)).tolist()


@given(st.lists(st.integers(0, 9)), st.integers(1, 5))
def test_stretches_cover_each_row_once_and_share_the_work(work, count):
    stretches = even_stretches(np.array(work, int), count)
    assert [row for own in stretches for row in range(*own)] == list(range(len(work)))
    assert len(stretches) <= count
    assert all(sum(work[start:end]) <= sum(work) / count + 9 for start, end in stretches)
