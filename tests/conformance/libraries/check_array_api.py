"""SciPy and scikit-learn compute on the device through the array API, and agree with NumPy."""
import clmux
import numpy as np
import pytest
import sklearn
from scipy import signal, special, stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.mixture import GaussianMixture

from harness import Daemon

pytestmark = pytest.mark.filterwarnings("error::clmux.HostFallbackWarning")

RNG = np.random.default_rng(1)
LABELS = RNG.integers(3, size=300)
CENTRES = 3 * RNG.standard_normal((3, 6))
POINTS = CENTRES[LABELS] + RNG.standard_normal((300, 6)) * np.arange(1, 7) / 4
TARGETS = POINTS @ RNG.standard_normal(6) + RNG.standard_normal(300)


@pytest.fixture(scope="module")
def gpu():
    with Daemon() as daemon, clmux.connect(daemon.socket) as connection:
        with sklearn.config_context(array_api_dispatch=True):
            yield connection


def compare(gpu, compute, *inputs):
    """`compute` gives a list of arrays."""
    results = compute(*map(gpu.asarray, inputs))
    for actual, expected in zip(results, compute(*inputs), strict=True):
        assert isinstance(actual, clmux.Array)
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(actual.numpy(), expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("solver", ["full", "covariance_eigh", "randomized"])
def test_pca(gpu, solver):
    def compute(x):
        model = PCA(3, svd_solver=solver, whiten=True, power_iteration_normalizer="QR",
                    random_state=0).fit(x)
        return [model.components_, model.explained_variance_ratio_, model.transform(x),
                model.inverse_transform(model.transform(x))]

    compare(gpu, compute, POINTS)


def test_ridge(gpu):
    def compute(x, y):
        model = Ridge(2.0, solver="svd").fit(x, y)
        assert model.score(x, y) > 0.9
        return [model.coef_, model.predict(x)]

    compare(gpu, compute, POINTS, TARGETS)


def test_linear_discriminant_analysis(gpu):
    def compute(x, y):
        model = LinearDiscriminantAnalysis().fit(x, y)
        # The sign of a singular vector is arbitrary.
        return [model.coef_, model.predict(x), model.predict_proba(x), abs(model.transform(x))]

    compare(gpu, compute, POINTS, LABELS)


@pytest.mark.parametrize("covariance", ["full", "tied", "diag", "spherical"])
def test_gaussian_mixture(gpu, covariance):
    def compute(x):
        model = GaussianMixture(3, covariance_type=covariance, init_params="random_from_data",
                                random_state=0).fit(x)
        return [model.means_, model.covariances_, model.predict(x), model.score_samples(x)]

    compare(gpu, compute, POINTS)


def test_softmax(gpu):
    compare(gpu, lambda x: [special.softmax(x, axis=1), special.softmax(x)], POINTS)


def test_zscore(gpu):
    compare(gpu, lambda x: [stats.zscore(x), stats.zscore(x, axis=1, ddof=1)], POINTS)


def test_fftconvolve(gpu):
    compare(gpu, lambda x, y: [signal.fftconvolve(y, y[:31], "same"), signal.fftconvolve(x, x[:5])],
            POINTS, TARGETS)
