"""CUDA bodies. Most of these need a real GPU, since a simulated one runs the CPU body."""

from unittest import mock

import numpy as np
import pytest

import yoke

SOURCE = """
#include <yoke/views.hpp>
struct Shift { float by; int times; };

__global__ void scale(float* v, long size, float a, Shift shift) {
  const long i = long{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < size) v[i] = v[i] * a + shift.by * shift.times;
}

__global__ void number_rows(yoke::Matrix<int> m) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < m.size()) m(i % m.rows(), i / m.rows()) = i % m.rows();
}
"""


@pytest.fixture(params=["with_cupy", "without_cupy"])
def either_way(request, monkeypatch):
    if request.param == "with_cupy":
        pytest.importorskip("cupy")
    else:
        monkeypatch.setattr(yoke._gpu, "load_cupy", lambda: None)


@pytest.mark.usefixtures("either_way")
def test_a_source_kernel_with_tuned_blocks(gpu_rt):
    kernel = yoke.SourceKernel("scale", SOURCE)
    shift = np.array((0.5, 2), [("by", "f4"), ("times", "i4")])[()]

    @yoke.codelet(on="gpu", block_sizes=(32, 128))
    def step(v: yoke.InOut):
        return kernel.launch(v.size, v, v.size, 1, shift)

    x = np.zeros(10_000, "f4")
    data = gpu_rt.manage(x)
    blocks = {gpu_rt.submit(step, data).result() for _ in range(60)}
    assert blocks == {32, 128}
    assert (x == 60).all()
    with pytest.raises(yoke.Error, match=r"float\*, but its argument is double\*"):
        gpu_rt.submit(step, yoke.overwrite(gpu_rt.create(4))).wait()


@pytest.mark.usefixtures("either_way")
def test_a_matrix_keeps_its_order_in_every_tile(gpu_rt):
    kernel = yoke.SourceKernel("number_rows", SOURCE)

    @yoke.codelet(on="gpu")
    def number(m: yoke.Out):
        kernel.launch(m.size, m)

    x = np.zeros((5, 7), "i4", order="F")
    for tile in gpu_rt.manage(x).tiles(4, 3):
        gpu_rt.submit(number, tile)
    gpu_rt.wait()
    assert x.T.tolist() == [[0, 1, 2, 3, 0]] * 7


def test_cupy_and_torch_have_the_tasks_stream(gpu_rt):
    cupy, torch = pytest.importorskip("cupy"), pytest.importorskip("torch")

    @yoke.codelet(on="gpu")
    def through_torch(v: yoke.InOut):
        torch.as_tensor(v, device="cuda").add_(1)
        current = cupy.cuda.get_current_stream().ptr, torch.cuda.current_stream().cuda_stream
        return current == (yoke.this_gpu().stream,) * 2

    x = np.zeros(4)
    assert gpu_rt.submit(through_torch, gpu_rt.manage(x)).result()
    assert (x == 1).all()


@pytest.mark.filterwarnings("ignore")
def test_numba_gets_the_tasks_stream(gpu_rt, monkeypatch):
    # numba-cuda 0.30 needs this name, which NumPy 2.5 has dropped.
    monkeypatch.setattr(np, "row_stack", np.vstack, raising=False)
    cuda = pytest.importorskip("numba.cuda")

    @cuda.jit
    def kernel(v):
        v[cuda.grid(1)] += 1

    @yoke.codelet(on="gpu")
    def through_numba(v: yoke.InOut):
        kernel[1, v.size, yoke.this_gpu().numba_stream](v)

    x = np.zeros(32)
    gpu_rt.submit(through_numba, gpu_rt.manage(x)).wait()
    assert (x == 1).all()


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_arrays_on_the_gpu_are_borrowed(gpu_rt, library):
    cupy = pytest.importorskip("cupy")
    x = cupy.ones((6, 8))
    lent = x if library == "cupy" else pytest.importorskip("torch").from_dlpack(x)

    @yoke.codelet(on="any")
    def double(v: yoke.InOut):
        v *= 2
        return yoke.this_worker().kind == "gpu" and v.data.ptr

    data = gpu_rt.manage(lent.T[:4])
    assert gpu_rt.options(on="gpu").submit(double, data).result() == x.data.ptr
    gpu_rt.options(on="cpu").submit(double, data)
    gpu_rt.close()
    assert x.tolist() == [[4] * 4 + [1] * 4] * 6


def test_only_bodies_with_no_temporaries_are_replayed(gpu_rt):
    pytest.importorskip("cupy")

    @yoke.codelet(on="gpu", pure=True)
    def in_place(v: yoke.InOut):
        v += 1

    @yoke.codelet(on="gpu", pure=True)
    def with_temporary(v: yoke.InOut):
        v[...] = v + 1

    x = np.arange(4096.0)
    parts = gpu_rt.manage(x).split(4)
    for step in (in_place, with_temporary):
        for i in range(20_000):
            gpu_rt.submit(step, parts[i % 4])
    gpu_rt.wait()
    np.testing.assert_array_equal(x, np.arange(4096.0) + 10_000)
    replayed = {work.codelet: work.replayed_tasks for work in gpu_rt.stats().work}
    assert replayed["in_place"] > 0
    assert replayed["with_temporary"] == 0


def test_a_replay_sees_each_change_of_an_argument(gpu_rt):
    pytest.importorskip("cupy")

    @yoke.codelet(on="gpu", pure=True)
    def add(v: yoke.InOut, amount):
        v += amount

    amounts = [1] * 10_000 + [2] * 5_000 + [1.0, np.float32(3), True] * 1_000
    x = np.zeros(64)
    data = gpu_rt.manage(x)
    for amount in amounts:
        gpu_rt.submit(add, data, amount)
    gpu_rt.wait()
    assert (x == 25_000).all()
    assert sum(work.replayed_tasks for work in gpu_rt.stats().work) > 0


def test_a_kept_array_keeps_its_gpu_memory(gpu_rt):
    pytest.importorskip("cupy")

    @yoke.codelet(on="gpu")
    def fill(v: yoke.Out, value):
        v[...] = value
        kept.append(v)
        return v

    kept = []
    for i in range(4):
        assert gpu_rt.submit(fill, yoke.scratch(1000), i).result() is None
    gpu_rt.close()
    assert [float(v.mean()) for v in kept] == [0, 1, 2, 3]


def test_a_kept_array_frees_its_gpu_memory_after_the_runtime(gpu_rt):
    cupy = pytest.importorskip("cupy")
    kept = []

    @yoke.codelet(on="gpu")
    def keep(v: yoke.Out):
        kept.append(v)

    gpu_rt.submit(keep, yoke.scratch(1000))
    gpu_rt.close()
    address = kept[0].data.ptr
    assert cupy.cuda.runtime.pointerGetAttributes(address).type != 0
    kept.clear()
    assert cupy.cuda.runtime.pointerGetAttributes(address).type == 0


def test_temporaries_do_not_outlive_the_runtime(gpu_rt):
    pool = pytest.importorskip("cupy").get_default_memory_pool()

    @yoke.codelet(on="gpu")
    def step(v: yoke.InOut):
        v[...] = v + 1

    before = pool.total_bytes()
    gpu_rt.submit(step, gpu_rt.manage(np.zeros(1 << 22))).wait()
    assert pool.total_bytes() > before
    gpu_rt.close()
    assert pool.total_bytes() <= before


def test_a_trim_during_a_body_leaves_its_temporaries_to_the_next(monkeypatch):
    cupy = mock.MagicMock()
    monkeypatch.setattr(yoke._gpu, "load_cupy", lambda: cupy)
    monkeypatch.setattr(yoke._gpu, "_torch_with_cuda", lambda: None)
    monkeypatch.setattr(yoke._gpu, "_cupy_stream", cupy.stream)
    monkeypatch.setattr(yoke._gpu, "_used_streams", set())
    free = cupy.get_default_memory_pool().free_all_blocks
    yoke._gpu.run_cuda_body(yoke._gpu.free_cached_temporaries, None, False, mock.Mock())
    free.reset_mock()
    yoke._gpu.free_cached_temporaries()
    free.assert_called_once()


def test_transforms_of_one_shape_run_side_by_side(gpu_rt):
    pytest.importorskip("cupy")

    @yoke.codelet(on="gpu")
    def there_and_back(v: yoke.InOut):
        v[...] = np.fft.ifft(np.fft.fft(v))

    # A prime length needs a work area.
    x = np.random.default_rng(0).random(8 * 1_000_003).astype(complex)
    expected = x.copy()
    parts = gpu_rt.manage(x).split(8)
    for i in range(80):
        gpu_rt.submit(there_and_back, parts[i % 8])
    gpu_rt.wait()
    np.testing.assert_allclose(x, expected, atol=1e-9)


def test_a_launch_outside_a_body_is_refused():
    with pytest.raises(yoke.Error, match="not in a CUDA body"):
        yoke.SourceKernel("scale", SOURCE).launch(1)
