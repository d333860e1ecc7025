"""SciPy's classes and functions give what SciPy's do."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse

import vkops as vk
from tests.sparse.oracle import assert_like, cells, compare
from vkops import sparse

KINDS = [
    pytest.param(kind, marks=() if kind == "csr_array" else pytest.mark.slow)
    for kind in ("coo_array", "csr_array", "csc_array", "csr_matrix")
]
A, B, X = cells((6, 5)), cells((6, 5), 1), cells((6, 5), 2, density=1)
DATA, ROW, COL = np.float32([1, 2, 0, 4, 5]), [2, 0, 1, 2, 0], [1, 3, 0, 1, 0]
INDPTR = [0, 2, 2, 5]


def table(text):
    """Its cases. Those that compile many pipelines of their own are slow."""
    costly = ("argm", "explicit", "multiply", "@ b.T", "ix_", "getnnz", "vk.asarray")
    return [
        pytest.param(code, marks=pytest.mark.slow) if any(x in code for x in costly) else code
        for code in map(str.strip, text.strip().replace(";", "\n").splitlines())
    ]


def run(code, sp, kind):
    """An expression's value; or after a statement, which follows "do", the array `a`."""
    make = getattr(sp, kind)
    names = globals() | {"sp": sp, "make": make, "a": make(A), "b": make(B)}
    names["DATA"] = DATA.copy()  # which SciPy sorts in place
    if not code.startswith("do "):
        return eval(code, names)
    exec(code[3:].replace(" then ", ";"), names)
    return names["a"]


EVERY_KIND = """
    make(A); make(A, dtype="int32"); make((3, 4), dtype="float32"); make(sp.csc_array(A))
    make(scipy.sparse.csr_array(A)); make(scipy.sparse.dia_array(A)); make(A[:0])
    make((DATA, (ROW, COL))); make((DATA, (ROW, COL)), shape=(4, 6))
    make((DATA, np.array([ROW, COL])))
    a.format, a.shape, a.nnz, a.size, a.ndim, sp.issparse(a), sp.issparse(A), sp.isspmatrix(a)
    isinstance(a, make), isinstance(a, sp.sparray), isinstance(a.T, sp.csc_array)
    a.tocsr(), a.tocsc(), a.tocoo(), a.asformat("csc"), a.T, a.T.T, a.copy(), a.todense()
    a.tocoo().row, a.tocoo().col, a.tocoo().coords, a.tocoo().data, a.nonzero()
    a + b, a - a, a + a.T.T, a + X, X - a, a * 2, (a / 2).astype("f4"), -a, abs(a), a + 0
    a != b, a > 0, a == b, a <= 0, a > X, a.maximum(1).tocsr(), a.minimum(X), round(a)
    a.argmax(), a.argmin(0), a.argmax(1), (-abs(a)).argmax(1), abs(a).argmin(), (a * 0).argmax(0)
    abs(a).min(1, explicit=True), abs(a).argmin(1, explicit=True), abs(a).min(explicit=True)
    a.multiply(b), a.multiply(b.tocsr()[[1]]), a.maximum(b), a.minimum(0), a.power(2), a.sign()
    a @ b.T, a.T @ b, a.dot(b.T), a.dot(X[0]), a.dot(2), a @ X.T, a @ scipy.sparse.csr_array(B.T)
    a.sum(), a.sum(0), a.sum(axis=1), a.mean(1), a.max(), a.max(axis=0), a.min(axis=1)
    a.diagonal(), a.diagonal(2), a.diagonal(-3), a.diagonal(9), a.trace(), a.trace(1)
    a.count_nonzero(), a.count_nonzero(axis=0), a.astype("int32"), a.real, a.conj()
    a.reshape(3, 10), a.reshape((10, 3), order="F")
    do a.data *= 2; do a.data[a.data < 0] = 0 then a.eliminate_zeros(); do a.data = a.data + 1
    do c = a then c *= 3; do a.setdiag(7); do a.setdiag(DATA[:2], k=-2); do a.resize(4, 7)
    do a.T.data[:] = 1; do a.asformat(a.format).data[:] = 1; do a.tocoo().data[:] = 1
    do make(a, copy=True).data[:] = 1; do a.tocsr().data[:] = 1; do make(a).data[:] = 1
    do a = make((DATA, (ROW, COL))) then a.sum_duplicates()
    sp.tril(a), sp.triu(a, 1, "csr"), sp.tril(a, -2), sp.find(a)
    sp.hstack([a, b]), sp.vstack([a, b]), sp.vstack([a, X], format="csr"), sp.block_diag([a, b.T])
    sp.block_array([[a, None], [b, b]]), sp.bmat([[a, b], [b, a]], dtype="int32")
    sp.kron(a, b, format="csr"), sp.kron(X[:2], a, "csc"), sp.kronsum(a.T @ a, b @ b.T)
"""


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("code", table(EVERY_KIND))
def test_every_kind(code, kind):
    compare(lambda sp: run(code, sp, kind))


COMPRESSED = """
    make((DATA, COL, INDPTR)); make((DATA, [0, 1, 0, 1, 2], INDPTR), shape=(3, 3))
    make((DATA, COL, [0, 1, 3])); do a = make((DATA, COL, INDPTR)) then a.sort_indices()
    do a = make((DATA, COL, INDPTR)) then a.sum_duplicates()
    make((DATA, COL, INDPTR)).has_sorted_indices, a.has_sorted_indices, a.has_canonical_format
    a[1, 2], a[-1, -1], a[1], a[:, 2], a[1:4], a[:, 1:], a[::2, ::-2], a[4:1], a[...], a[2, 1:4]
    a[[3, 0, 3]], a[:, [4, -1, 0]], a[1:5, [2, 0]], a[[1, 2], 1:], a[[]], a[A[:, 0] > 0]
    a[:, A[0] != 0], a[[0, 1, 5], [2, 2, -1]], a[np.ix_([4, 1], [0, 3, 3])], a[2, [0, 4]]
    a[a > 0], a[X > 0], a[[[0, 1], [2, 3]], [[1, 1], [0, 4]]], [x.nnz for x in a]
    do a[1, 1] = 9; do a[[0, 0, 2], [1, 1, 3]] = [1, 2, 3]; do a[2] = X[0]; do a[1:3, ::2] = 5
    do a[0, 0] += 2; do a[:2] = b[2:4]; do a[[1, 4], :] = 0 then a.eliminate_zeros()
    do a[[3, 1], :] = b[:2]; do a[1:3, ::-2] = b[:2, :1]; do a[:, 1] = b[:, [0]]
    do a @ X[0], a.indptr then a[0, :] = 3 then a.data *= 2 then a = a @ X[0], a.indptr
"""


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize("code", table(COMPRESSED))
def test_compressed_kinds(code, kind):
    compare(lambda sp: run(code, sp, kind))


OTHERS = """
    a * b, a**2, a * X, a / (X + 9), a * X[0], make(X[0]), make(X[0]) @ a.T, make(X[0]) @ make(X[1])
    sp.diags_array(DATA, format="csr"), sp.diags_array([DATA, DATA[1:]], offsets=[0, -1])
    sp.diags_array([-1, 2, -1], offsets=[1, 0, -1], shape=(4, 6), dtype="float32", format="csc")
    sp.diags(DATA, 2), sp.spdiags(X[:3], [-1, 0, 2], 4, 5)
    sp.spdiags(X[:1], 1, (6, 6), format="csr")
    sp.eye_array(3, dtype="float32"), sp.eye_array(3, 5, k=-1, dtype="int32", format="coo")
    sp.expand_dims(a, axis=1), sp.swapaxes(a.tocoo(), 0, 1), sp.permute_dims(a.tocoo())
    a[:, [1]].multiply(b), a[:, [1]].multiply(b[[0]]), a[[0]].multiply(b[:, [0]]), a * b[0]
    abs(a).power(-0.5), a * np.inf, np.nan * a
    (t := sp.coo_array(cells((4, 2, 5))))[0, :, [1, 2]], t[0, None, :, [1, 2]], t[:, 0, [1, 2]]
    do a = sp.coo_array(cells((4, 2, 5))) then a[0, :, [1, 2]] = X[:2, :2] then a = a.toarray()
    do c = a.tolil() then c[0, :] = 0 then c[0, 0] = 1 then a = a, c, c.tocsr()
    do c = sp.dok_matrix(a) then c *= 2 then a = a, c.tocsr(), sp.diags(DATA, format="lil")
    sp.eye(3, 4, 1, "float32"), sp.identity(2, "float32", "csc")
    (m := sp.csr_matrix(A)) * m.T, m * X[0], X.T * m, 2 * m, m * X.T, m.getnnz(1), m.getrow(1)
    (m := sp.csc_matrix(A[:5])) ** 3, (m**0).toarray(), m**1, m.getcol(1)
    (m := sp.csr_matrix(A[:5])).sum(1).A1, m.todense() * X[:5]
"""


@pytest.mark.parametrize("code", table(OTHERS))
def test_others(code):
    compare(lambda sp: run(code, sp, "csr_array"))


REFUSED = """
    make((DATA, COL, [1, 2, 2, 5])); make((DATA, COL, [0, 4, 2, 5])); make((DATA, COL, [0, 2, 9]))
    make((DATA, COL, [0, -1, 5])); make((DATA, COL, [0, 2**32, 5])); make((DATA, COL, []))
    make((DATA, COL, INDPTR), shape=(4, 4)); make((DATA, COL, INDPTR), shape=(3, 3))
    make((DATA, [0, 1, -1, 0, 0], INDPTR)); make((DATA, COL[1:], INDPTR))
    make((DATA, vk.asarray([0, 1, 9, 0, 0]), vk.asarray(INDPTR)), shape=(3, 4))
    make((DATA, vk.asarray(COL), vk.asarray([0, 7, 5]))); make((DATA, [np.nan] * 5, INDPTR))
    make((DATA, (ROW, COL)), shape=(2, 4)); make((DATA, (ROW, COL[1:]))); make(([], ([], [])))
    make(A, shape=(5, 6)); make((2, 3, 4)); make((-1, 2)); sp.csc_array(X[0]); a.asformat("ell")
    a @ b; sp.hstack([a, b.T]); sp.diags_array([DATA, DATA[3:]], offsets=[0, 1])
    sp.diags_array([1, 2], offsets=[0, 0], shape=(3, 3)); sp.random_array((2, 2), density=2)
    do a[:4, 0] = [[1, 2], [3, 4]]; do a[:2] = b[:3]; a.power(0); 2 / a
    do a.indices[0] = 9; do a.indptr[1] = 99; do a.tocoo().row[0] = 9; do a.data = DATA
"""


@pytest.mark.parametrize("code", table(REFUSED))
def test_bad_arguments_raise_value_error(code):
    with pytest.raises(ValueError, match=r"\w"):
        run(code, sparse, "csr_array")


@pytest.mark.parametrize("key", [6, (0, -6), [0, 6], (0, 0, 0), 1.5, X[0] > 0, ([0, 1], [0, 1, 2])])
def test_bad_keys_raise_index_error(key):
    with pytest.raises(IndexError):
        sparse.csr_array(A)[key]


def test_keys_may_be_on_the_device_and_any_sparse_array_takes_them():
    x = cells((4, 3, 5))
    a, rows = sparse.from_dense(x, 2), np.array([3, -4, 3])
    for key in [
        rows,
        (slice(None), 1),
        (..., rows),
        (1, None, slice(None, None, -1)),
        x[:, 0, 0] > 0,
    ]:
        on_device = vk.asarray(key) if isinstance(key, np.ndarray) else key
        assert_like(a[on_device].toarray(), x[key])


@pytest.mark.parametrize("kind", KINDS)
def test_pickles_and_copies_keep_the_class_and_the_order(kind):
    make = getattr(sparse, kind)
    for a in make(A), make((DATA, (ROW, COL)) if "coo" in kind else (DATA, COL, INDPTR)):
        for twin in pickle.loads(pickle.dumps(a)), copy.deepcopy(a):
            assert (type(twin), twin.has_canonical_format) in [
                (make, a.has_canonical_format),
                (sparse.coo_array, False),
            ]
            for name in "row", "col", "data":
                assert getattr(twin, name).tolist() == getattr(a, name).tolist()
        assert type(a.to_scipy()) is getattr(scipy.sparse, kind)


@pytest.mark.parametrize("shape", [(30, 40), (7, 8, 9), (2**31, 2**31, 2**31)])
def test_random_arrays_have_distinct_cells_and_follow_their_seed(shape):
    density = 300 / np.prod(shape, dtype=float)
    a, b = (sparse.random_array(shape, density=density, rng=1, dtype="float32") for _ in "ab")
    assert a.nnz == a.coalesce().nnz == 300
    assert (a.indices.tolist(), a.data.tolist()) == (b.indices.tolist(), b.data.tolist())
    assert abs(np.asarray(a.indices).mean(0) / shape - 0.47).max() < 0.1
    assert 0.4 < float(a.data.mean()) < 0.6


@pytest.mark.parametrize("kind", [*KINDS, "dia_array", "bsr_matrix"])
def test_files_are_scipys(kind, tmp_path):
    path, theirs = tmp_path / "a.npz", getattr(scipy.sparse, kind)(A)
    theirs = theirs.tobsr((2, 5)) if "bsr" in kind else theirs
    scipy.sparse.save_npz(path, theirs)
    assert_like(ours := sparse.load_npz(path), theirs)
    sparse.save_npz(path, ours)
    assert_like(ours, scipy.sparse.load_npz(path))


def test_formats_that_are_left_out_name_the_way_out():
    with pytest.raises(AttributeError, match="coo_array"):
        _ = sparse.dia_array
    with pytest.raises(AttributeError, match="to_scipy"):
        sparse.csr_array(A).tobsr()


def test_what_keeps_its_shapes_is_traced_and_has_gradients():
    def energy(a, d):
        band = sparse.diags_array([d, d[1:]], offsets=[0, 1], format="csc")
        big = sparse.kron(sparse.eye_array(2, dtype="float32"), band, format="csr")
        return (big @ vk.ones(10, "float32")).sum() + (a.tocsc() @ d).sum() + a.diagonal().sum()

    a, d = sparse.csr_array(A), vk.asarray(DATA)
    want = 2 * (DATA.sum() + DATA[1:].sum()) + (A @ DATA).sum() + A.trace()
    assert vk.jit(energy)(a, d) == energy(a, d) == want
    # The zero on the diagonal has a gradient too.
    assert_like(vk.grad(lambda d: energy(a, d))(d), np.float32([2, 4, 4, 4, 4]) + A.sum(0))


def poisson(sp):
    line = sp.diags_array([-1, 2, -1], offsets=[-1, 0, 1], shape=(6, 6), dtype="float32")
    eye = sp.eye_array(6, dtype="float32")
    a = (sp.kron(eye, line) + sp.kron(line, eye)).tocsr()
    return a.toarray(), (a - a.T).nnz, a @ np.arange(36, dtype="float32"), (a @ a).diagonal()


def laplacian(sp):
    edges = np.random.default_rng(0).integers(0, 20, (2, 60))
    a = sp.coo_matrix((np.ones(60, "float32"), edges), shape=(20, 20)).tocsr()
    a = a.maximum(a.T)
    a.setdiag(0)
    a.eliminate_zeros()
    degrees = np.asarray(a.sum(axis=1)).ravel()
    scale = sp.diags(1 / np.sqrt(degrees))
    return sp.identity(20, "float32") - scale * a * scale, (a @ a).multiply(a).sum() / 6


def tf_idf(sp):
    counts = sp.csr_array(abs(cells((12, 30))))
    frequency = np.bincount(counts.indices, minlength=30).astype("float32")
    x = counts @ sp.diags_array(np.log(13 / (1 + frequency)) + 1)
    x.data /= np.repeat(np.sqrt(x.multiply(x).sum(axis=1)), np.diff(x.indptr))
    return x, (x[:3] @ x.T).toarray()


def finite_elements(sp):
    nodes = np.column_stack([np.arange(10), np.arange(1, 11)])
    local = np.tile(np.float32([1, -1, -1, 1]), 10)
    rows, columns = np.repeat(nodes, 2, axis=1).ravel(), np.tile(nodes, 2).ravel()
    stiffness = sp.coo_array((local, (rows, columns))).tocsr()
    free = np.arange(11) % 10 > 0
    return stiffness[free][:, free], stiffness[free][:, ~free] @ np.float32([1, 2])


@pytest.mark.slow
@pytest.mark.parametrize("program", [poisson, laplacian, tf_idf, finite_elements])
def test_programs_run_with_only_their_import_changed(program):
    compare(program)
