"""SciPy and scikit-learn on vkops arrays. test_dispatch.py runs this in a process of its own."""

import pytest
import sklearn
from scipy import fft, integrate, special, stats
from scipy.spatial.transform import Rotation
from sklearn import metrics, preprocessing
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

from tests.ecosystem.clients import check

SCIPY = {
    "softmax": lambda x: special.softmax(x, axis=1),
    "zscore": lambda x: stats.zscore(x),
    "false_discovery_control": lambda x: stats.false_discovery_control(x),
    "ttest_ind": lambda x, y: stats.ttest_ind(x, y).pvalue,
    "trapezoid": lambda x: integrate.trapezoid(x),
    "rfft2": lambda x: fft.rfft2(x),
    "Rotation": lambda x: Rotation.from_quat(x).as_matrix(),
}
SCIKIT_LEARN = {
    "MinMaxScaler": lambda x: preprocessing.MinMaxScaler().fit_transform(x),
    "train_test_split": lambda x: train_test_split(x, random_state=0)[0],
    "GaussianNB": lambda x, labels, y: GaussianNB().fit(x, labels).predict(y),
    "PCA": lambda x: PCA(2, svd_solver="full").fit_transform(x),
    "PCA by eigh": lambda x: PCA(2, svd_solver="covariance_eigh").fit_transform(x),
    "Ridge": lambda x, y: Ridge(solver="svd").fit(x, y).coef_,
    "LDA": lambda x, labels, y: LinearDiscriminantAnalysis().fit(x, labels).predict_proba(y),
    "f1_score": lambda labels, guesses: metrics.f1_score(labels, guesses, average=None),
    "r2_score": lambda x, y: metrics.r2_score(x, y, multioutput="raw_values"),
    "cosine_similarity": lambda x, y: metrics.pairwise.cosine_similarity(x, y),
}


@pytest.mark.parametrize("name", SCIPY)
def test_scipy(name):
    check(SCIPY[name])


@pytest.mark.parametrize("name", SCIKIT_LEARN)
def test_scikit_learn(name):
    with sklearn.config_context(array_api_dispatch=True):
        check(SCIKIT_LEARN[name])
