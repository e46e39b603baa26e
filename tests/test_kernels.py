import logging
import os
import platform
import subprocess
import sys

import numba
import numpy as np
import pytest
from scipy.special import log_softmax

from fairseq_lowres.models.decoding import softmax
from fairseq_lowres.models.decoding.layers import Norm, Sublayer, feed_forward
from fairseq_lowres.models.decoding.network import EOS
from fairseq_lowres.models.decoding.products import Linear, apply


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize("rows", [0, 1, 5, 6, 7, 239, 241, 500])
@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (30, 63), (64, 64), (17, 130)])
def test_a_product_of_any_shape_is_numpys(rows, inputs, outputs):
    weight, bias, states = normal(outputs, inputs), normal(outputs), normal(rows, inputs)
    result = apply(Linear.pack(weight, bias, filling=-np.inf), states)
    np.testing.assert_allclose(result[:, :outputs], states @ weight.T + bias, atol=1e-4)
    assert (result[:, outputs:] == -np.inf).all()


@pytest.mark.parametrize("spread", [0.01, 1, 30, 1e4])
def test_log_probabilities_are_right_however_far_apart_the_logits_are(spread):
    logits = spread * normal(20, 333)
    logits[:, -5:] = -np.inf
    expected = log_softmax(logits.astype(float), axis=1)
    softmax.log_softmax(logits)
    np.testing.assert_allclose(logits, expected, rtol=1e-6, atol=1e-6 * max(spread, 1))


@pytest.mark.parametrize("count", [1, 5, 40, 45])
def test_the_end_mark_comes_first_and_then_the_likeliest_pieces(count):
    log_probs = normal(9, EOS + 1 + 40)
    values, tokens = softmax.likeliest(log_probs, count)
    assert (tokens[:, 0] == EOS).all()
    assert (tokens[:, 1:41] == EOS + 1 + (-log_probs[:, EOS + 1 :]).argsort()[:, :count]).all()
    assert (values[:, :41] == np.take_along_axis(log_probs, tokens[:, :41], 1)).all()
    assert (values[:, 41:] == -np.inf).all()


@pytest.mark.parametrize(
    ("gain", "bias", "inward", "outward"),
    [(99, 99, 8, 8), (8, 9, 8, 8), (8, 8, 99, 8), (8, 8, 8, 99)],
)
def test_weights_that_do_not_fit_each_other_are_not_read_out_of_bounds(gain, bias, inward, outward):
    linears = (Linear.pack(normal(8, inputs), normal(8)) for inputs in (inward, outward))
    sublayer = Sublayer(Norm(normal(gain), normal(bias)), *linears, False, 1)
    with pytest.raises(AssertionError):
        feed_forward(sublayer, normal(3, 8))


def test_compiling_stays_out_of_fairseqs_debug_log(caplog):
    caplog.set_level(logging.DEBUG)
    assert numba.njit(lambda number: number + 1)(1) == 2
    assert not caplog.records


def run_the_products_with(**environment):
    command = [sys.executable, "-m", "pytest", "--noconftest", __file__, "-k", "numpys"]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="its kernels are the narrow ones")
def test_a_cpu_without_wide_vectors_gives_the_same(tmp_path):
    run_the_products_with(NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path))


def test_loops_run_where_their_machine_code_cannot_be_kept():
    run_the_products_with(
        NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator", NUMBA_CACHE_DIR=""
    )
