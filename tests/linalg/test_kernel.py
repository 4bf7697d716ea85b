import numpy as np
import pytest

from tslm.linalg import Design, Slab, solve


def block(columns, n_series, intercept=True, shift=None):
    n_slots = columns[0].shape[1]

    def build(slots):
        return Slab.of([c[:, slots] for c in columns], (n_series, slots.stop - slots.start), shift)

    return Design((n_series, n_slots, len(columns)), intercept, build)


@pytest.mark.parametrize("seed", range(24))
def test_agrees_with_lstsq_on_each_series(seed):
    rng = np.random.default_rng(seed)
    n_series, n_slots = int(rng.choice([1, 3, 60])), 40
    intercept = seed % 4 > 0
    columns = [np.ones((1, n_slots))] * intercept + [np.arange(n_slots, dtype=float)[None]]
    columns += [rng.normal(5, 2, (rng.choice([1, n_series]), n_slots)) for _ in range(seed % 5)]
    shift = None
    if intercept and seed % 2:
        shift = np.zeros((n_series, len(columns)))
        shift[:, 1] = rng.integers(-50, 50, n_series)
    design = block(columns, n_series, intercept, shift)
    y = rng.normal(100, 3, (n_series, n_slots))
    weights = [np.ones((1, n_slots)), rng.random(y.shape) > 0.2, rng.random(y.shape)][seed % 3]
    solution = solve(design, np.where(weights > 0, y, np.nan), weights)
    leverage = np.broadcast_to(solution.leverage(design, weights), y.shape)
    roots = np.broadcast_to(solution.covariance_root(), (n_series, len(columns), len(columns)))
    for s in range(n_series):
        root_w = np.sqrt(np.broadcast_to(weights, y.shape)[s].astype(float))
        x = np.broadcast_to(design.dense(), design.shape)[s] * root_w[:, None]
        coef, rss, *_ = np.linalg.lstsq(x, y[s] * root_w, rcond=None)
        np.testing.assert_allclose(solution.coef[s], coef, rtol=1e-8)
        np.testing.assert_allclose(solution.rss[s], rss[0], rtol=1e-10)
        np.testing.assert_allclose(leverage[s], np.diag(x @ np.linalg.pinv(x)), atol=1e-10)
        np.testing.assert_allclose(roots[s] @ roots[s].T, np.linalg.inv(x.T @ x), rtol=1e-7)


@pytest.mark.parametrize("n_series", [1, 50])
def test_later_dependent_columns_are_dropped(n_series):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, n_series, 30))
    columns = [np.ones((1, 30)), a, 2 * a + 3, np.full_like(a, 2.99), b, np.zeros((1, 30))]
    design = block(columns, n_series)
    solution = solve(design, 1 + 4 * a - b, np.ones((1, 30)))
    assert (solution.kept == [True, True, False, False, True, False]).all()
    np.testing.assert_allclose(solution.coef, [[1, 4, 0, 0, -1, 0]] * n_series, atol=1e-12)
    assert (solution.rss == 0).all()
    assert not solution.unpredictable(design.dense()).any()
    broken = solution.unpredictable(np.array([[[1, 1, 6, 2.99, 0, 0]]]))
    assert (broken == [False, False, True, False, False, False]).all()


def test_a_long_series_goes_through_in_slabs():
    rng = np.random.default_rng(1)
    t = np.arange(200_000.0)[None]
    x = np.stack([t**0, t, t**2, t**3, rng.normal(size=t.shape)], axis=2)
    y = x @ [5, 1e-3, 1e-8, 1e-13, 2] + rng.normal(size=t.shape)
    design = Design.from_dense(x, 1, True)
    assert len(list(design.slabs())) > 1
    size = np.abs(x[0]).max(axis=0)
    expected = np.linalg.lstsq(x[0] / size, y[0], rcond=None)[0] / size
    np.testing.assert_allclose(solve(design, y, np.ones(t.shape)).coef[0], expected, rtol=1e-9)


def test_only_the_ill_conditioned_series_of_a_block_need_qr():
    rng = np.random.default_rng(2)
    a, noise = rng.normal(size=(2, 300, 50))
    b = a + noise * np.where(np.arange(300) % 7, 1, 1e-6)[:, None]
    solution = solve(block([np.ones((1, 50)), a, b], 300), 1 + 2 * a + 3 * b, np.ones((1, 50)))
    np.testing.assert_allclose(solution.coef, [[1, 2, 3]] * 300, rtol=1e-8)


@pytest.mark.parametrize("is_ragged", [False, True])
@pytest.mark.parametrize("own_at", [1, 6, 9])
def test_many_series_with_dummies_and_own_columns(is_ragged, own_at):
    rng = np.random.default_rng(own_at)
    n_series, step = 600, np.arange(48)
    columns = [np.ones((1, 48)), step[None] * 1.0, *((step[None] % 7 == j) * 1.0 for j in range(7))]
    columns.insert(own_at, rng.normal(3, 1, (n_series, 48)))
    design, y = block(columns, n_series), rng.normal(size=(n_series, 48))
    used = rng.random(y.shape) > 0.1 if is_ragged else np.ones((1, 48), dtype=bool)
    solution = solve(design, y, used)
    # The seventh dummy completes the constant.
    last_dummy = 8 if own_at == 9 else 9
    assert (solution.kept == (np.arange(10) != last_dummy)).all()
    x = np.delete(design.dense(), last_dummy, axis=2) * used[:, :, None]
    inverse = np.linalg.pinv(x)
    expected = np.insert((inverse @ y[:, :, None])[:, :, 0], last_dummy, 0.0, axis=1)
    np.testing.assert_allclose(solution.coef, expected, atol=1e-11)
    hat = np.einsum("stk,skt->st", x, inverse)
    np.testing.assert_allclose(solution.leverage(design, used), hat, atol=1e-11)
