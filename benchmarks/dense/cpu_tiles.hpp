// What GpuTiles does, on one core.
#pragma once

namespace bench::cpu_tiles {

/// Keeps OpenBLAS from using threads of its own.
void use_one_thread();

void potrf(int n, double* a);
void trsm(int n, const double* l, double* b);
void syrk(int n, const double* a, double* c);
void gemm_transposed(int n, const double* a, const double* b, double* c);

void getrf(int n, double* a);
void solve_lower(int n, const double* lu, double* b);
void solve_upper(int n, const double* lu, double* b);
void gemm(int n, const double* a, const double* b, double* c);

void multiply(int n, const double* a, const double* b, double* c);

}  // namespace bench::cpu_tiles
