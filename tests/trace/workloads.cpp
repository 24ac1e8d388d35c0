#include "tests/trace/workloads.hpp"

#include <array>
#include <random>

namespace test {
namespace {

constexpr std::size_t kSmallTileBytes = std::size_t{8} << 20U;

trace::Use overwrites(trace::DataId data) { return {data, yoke::detail::Access::overwrite}; }

}  // namespace

void Workload::add(const std::string& codelet, double cpu_us, double gpu_us, const Uses& uses) {
  const trace::Interval time{clock_, clock_ + (cpu_us > 0 ? cpu_us : gpu_us)};
  trace::Task& task = sketch_.run(codelet, cpu_us > 0 ? 0 : sketch_.stream(0), time, uses);
  task.may_use_cpu = cpu_us != 0;
  task.may_use_gpu = gpu_us != 0;
  clock_ = time.end;
  if (cpu_us > 0) sketch_.know(codelet, 0, cpu_us);
  if (gpu_us > 0) sketch_.know(codelet, 1, gpu_us);
}

void Workload::drop(trace::DataId data) {
  created_.insert(data);
  sketch_.pass(trace::Role::release, {clock_, clock_}, {overwrites(data)});
}

void Workload::wait_and_think(double us) {
  sketch_.wait_until(clock_);
  sketch_.at(clock_ += us);
}

const trace::Trace& Workload::finished() {
  trace::Trace& trace = sketch_.finished();
  for (trace::DataId id = 1; id <= trace.data.size(); ++id) {
    trace::Data& data = trace.data[id - 1];
    data.bytes = id < first_number_ ? bytes_ : sizeof(double);
    data.arrays = {{{nullptr, data.bytes}, 1, 1}};
    data.borrowed = !created_.contains(id);
    data.pinned = pinned_;
  }
  trace.setup.gpus[0].upload[1] = trace.setup.gpus[0].download[1] = {10, 150};
  trace.setup.gpus[0].upload[0] = trace.setup.gpus[0].download[0] = {10, 20};
  return trace;
}

Workload tiled_cholesky(unsigned tiles) {
  Workload workload(kTileBytes);
  const auto tile = [](trace::DataId row, trace::DataId col) {
    return 1 + row * (row + 1) / 2 + col;
  };
  for (unsigned k = 0; k < tiles; ++k) {
    workload.add("potrf", 60000, 1000, {modifies(tile(k, k))});
    for (unsigned i = k + 1; i < tiles; ++i) {
      workload.add("trsm", 150000, 1000, {reads(tile(k, k)), modifies(tile(i, k))});
    }
    for (unsigned j = k + 1; j < tiles; ++j) {
      workload.add("syrk", 150000, 1500, {reads(tile(j, k)), modifies(tile(j, j))});
      for (unsigned i = j + 1; i < tiles; ++i) {
        workload.add("gemm", 300000, 3000,
                     {reads(tile(i, k)), reads(tile(j, k)), modifies(tile(i, j))});
      }
    }
  }
  return workload;
}

Workload tiled_product(unsigned tiles) {
  Workload workload(kSmallTileBytes);
  const auto tile = [&](trace::DataId matrix, unsigned row, unsigned col) {
    return 1 + (matrix * tiles + row) * tiles + col;
  };
  for (unsigned i = 0; i < tiles * tiles; ++i) {
    for (unsigned k = 0; k < tiles; ++k) {
      workload.add("gemm", 50000, 50,
                   {reads(tile(0, i / tiles, k)), reads(tile(1, k, i % tiles)),
                    modifies(tile(2, i / tiles, i % tiles))});
    }
  }
  return workload;
}

Workload tiled_lu(unsigned tiles) {
  Workload workload(kSmallTileBytes);
  const auto tile = [&](trace::DataId row, unsigned col) { return 1 + row * tiles + col; };
  for (unsigned k = 0; k < tiles; ++k) {
    workload.add("getrf", 20000, 420, {modifies(tile(k, k))});
    for (unsigned i = k + 1; i < tiles; ++i) {
      workload.add("trsm", 25000, 300, {reads(tile(k, k)), modifies(tile(i, k))});
      workload.add("trsm", 25000, 300, {reads(tile(k, k)), modifies(tile(k, i))});
    }
    for (unsigned i = k + 1; i < tiles; ++i) {
      for (unsigned j = k + 1; j < tiles; ++j) {
        workload.add("gemm", 50000, 50,
                     {reads(tile(i, k)), reads(tile(k, j)), modifies(tile(i, j))});
      }
    }
  }
  return workload;
}

Workload heat_steps(unsigned tiles, unsigned steps) {
  Workload workload(std::size_t{256} << 10U);
  workload.make_pageable();
  const auto tile = [&](trace::DataId step, unsigned row, unsigned col) {
    return 1 + (step % 2 * tiles + row % tiles) * tiles + col % tiles;
  };
  for (unsigned step = 0; step < steps; ++step) {
    for (unsigned i = tiles; i < 2 * tiles; ++i) {
      for (unsigned j = tiles; j < 2 * tiles; ++j) {
        workload.add("diffuse", 400, 9,
                     {reads(tile(step, i, j)), reads(tile(step, i - 1, j)),
                      reads(tile(step, i + 1, j)), reads(tile(step, i, j - 1)),
                      reads(tile(step, i, j + 1)), overwrites(tile(step + 1, i, j))});
      }
    }
  }
  return workload;
}

Workload conjugate_gradient(unsigned blocks, unsigned iterations) {
  enum Vector : std::uint8_t { a, x, r, p, ap, vectors };
  Workload workload(std::size_t{320} << 10U);
  workload.make_pageable();
  const auto part = [&](Vector vector, trace::DataId block) {
    return 1 + vector * blocks + block % blocks;
  };
  trace::DataId next_number = part(vectors, 0);
  workload.keep_numbers_from(next_number);
  const auto inner_product = [&](const Uses& first_parts) {
    Uses terms;
    for (unsigned i = 0; i < blocks; ++i) {
      Uses uses = first_parts;
      for (trace::Use& use : uses) use.data += i;
      uses.push_back(overwrites(next_number));
      workload.add("dot", 70, 17, uses);
      terms.push_back(reads(next_number++));
    }
    terms.push_back(overwrites(next_number));
    workload.add("sum", 1, 9, terms);
    return reads(next_number++);
  };
  for (unsigned iteration = 0; iteration < iterations; ++iteration) {
    for (unsigned i = 0; i < blocks; ++i) {
      workload.add("multiply", 480, 11,
                   {reads(part(a, i)), reads(part(p, i + blocks - 1)), reads(part(p, i)),
                    reads(part(p, i + 1)), overwrites(part(ap, i))});
    }
    const trace::Use alpha = inner_product({reads(part(p, 0)), reads(part(ap, 0))});
    for (unsigned i = 0; i < blocks; ++i) {
      workload.add("axpy", 65, 10, {alpha, reads(part(ap, i)), modifies(part(r, i))});
      workload.add("axpy", 65, 10, {alpha, reads(part(p, i)), modifies(part(x, i))});
    }
    const trace::Use beta = inner_product({reads(part(r, 0))});
    for (unsigned i = 0; i < blocks; ++i) {
      workload.add("axpy", 65, 10, {beta, reads(part(r, i)), modifies(part(p, i))});
    }
  }
  return workload;
}

Workload random_layers(unsigned width, unsigned layers, unsigned seed) {
  constexpr std::array<std::array<double, 2>, 6> kTimes{
      {{70, 8}, {640, 8}, {5400, 10}, {100, 290}, {210, 1100}, {650, 4400}}};
  Workload workload(std::size_t{128} << 10U);
  std::mt19937 random(seed);
  for (trace::DataId first = 1; first < trace::DataId{width} * layers; first += width) {
    for (unsigned i = 0; i < width; ++i) {
      const std::size_t kind = random() % kTimes.size();
      // Three different places.
      const trace::DataId second = 1 + random() % (width / 2 - 1);
      const trace::DataId third = width / 2 + random() % (width / 2);
      workload.add("blend" + std::to_string(kind), kTimes[kind][0], kTimes[kind][1],
                   {reads(first + i), reads(first + (i + second) % width),
                    reads(first + (i + third) % width), overwrites(first + width + i)});
    }
  }
  return workload;
}

Workload separate_chains(unsigned chains, unsigned length) {
  Workload workload(1U << 20U);
  for (unsigned i = 0; i < chains * length; ++i) {
    workload.add("step", 200000, 1000, {modifies(1 + i % chains)});
  }
  return workload;
}

Workload loop_with_temporaries(unsigned rounds, std::size_t bytes, bool on_gpu, bool one_total) {
  Workload workload(bytes);
  const auto add = [&](const char* codelet, double us, const Uses& uses) {
    workload.add(codelet, on_gpu ? 0 : us, on_gpu ? us : 0, uses);
  };
  for (trace::DataId temporary = 2; temporary < 2 + rounds; ++temporary) {
    add("fill", 100, {overwrites(temporary)});
    add("use", 200, {reads(temporary), one_total ? modifies(1) : reads(1)});
    workload.drop(temporary);
  }
  return workload;
}

Workload random_cpu_graph(unsigned tasks, unsigned seed) {
  constexpr std::array<double, 6> kTimes{2, 10, 30, 100, 700, 5000};
  std::mt19937 random(seed);
  // Graphs differ in their width, and in their range of times.
  const trace::DataId width = 4U << (random() % 5);
  const std::size_t kinds = 2 + random() % (kTimes.size() - 1);
  const std::size_t first_kind = random() % (kTimes.size() - kinds + 1);
  Workload workload(64);
  for (trace::DataId out = 1; out <= tasks; ++out) {
    Uses uses{modifies(out)};
    for (auto inputs = random() % 3; inputs > 0; --inputs) {
      const trace::DataId back = 1 + random() % width;
      if (back < out) uses.push_back(reads(out - back));
    }
    const std::size_t kind = first_kind + random() % kinds;
    workload.add("step" + std::to_string(kind), kTimes[kind], 0, uses);
  }
  return workload;
}

yoke::simulation::Scenario scenario_of(const trace::Trace& trace, unsigned cpus, unsigned gpus,
                                       const std::string& policy) {
  yoke::simulation::Scenario scenario(trace.setup);
  scenario.cpus = cpus;
  scenario.gpus = gpus;
  scenario.policy = yoke::runtime::parse_policy("policy", policy);
  return scenario;
}

}  // namespace test
