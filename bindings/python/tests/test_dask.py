import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import clflow
import clflow.dask


@pytest.fixture(scope="module", autouse=True)
def client():
    cluster = LocalCluster(n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        yield client


def test_arrays_chunked_in_any_way_give_the_whole_fit(problem):
    x, y, weights = problem
    weights[:20] = 0
    arrays = da.from_array(x, ((20, 0, 1, *[31] * 9), (4, 2))), da.from_array(y, (77, 1)), da.from_array(weights, 300)
    fit, whole = clflow.dask.fit(clflow.LinearRegression(), *arrays), clflow.LinearRegression().fit(x, y, weights)
    assert fit.n_samples_seen_ == 280
    assert_allclose(fit.coef_, whole.coef_, rtol=1e-9)
    assert_allclose(fit.std_errors_, whole.std_errors_, rtol=1e-6)
    assert_allclose(clflow.dask.fit(clflow.PCA(3), arrays[0]).components_, clflow.PCA(3).fit(x).components_, atol=1e-11)


def test_a_frame_keeps_its_names(problem):
    frame = pd.DataFrame(problem[0], columns=list("abcdef"))
    shared = dd.from_pandas(frame, npartitions=3)
    fit = clflow.dask.fit(clflow.Ridge(2.0), shared[["a", "b"]], shared["f"])
    assert list(fit.feature_names_in_) == ["a", "b"]
    assert_allclose(fit.coef_, clflow.Ridge(2.0).fit(frame[["a", "b"]], frame["f"]).coef_, rtol=1e-11)
    with pytest.raises(ValueError, match="partitioned alike"):
        clflow.dask.fit(clflow.Ridge(), shared, shared["f"].repartition(npartitions=2))


def test_a_bad_block_or_too_few_rows_raise(problem):
    x = problem[0].copy()
    with pytest.raises(ValueError, match="too few rows"):
        clflow.dask.fit(clflow.PCA(3), da.from_array(x[:2], 1))
    x[200, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        clflow.dask.fit(clflow.PCA(), da.from_array(x, 100))
