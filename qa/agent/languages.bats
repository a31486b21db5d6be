#!/usr/bin/env bats
# libhwperf from C++, Fortran, Python, OpenMP and MPI.
load common
load ../library/library

EXAMPLES=$PROJECT/examples
WITH_LIBRARY=(-I "$PROJECT/src/lib" -L "$PROJECT/build" -lhwperf "-Wl,-rpath,$PROJECT/build")

python() {
    LD_LIBRARY_PATH=$PROJECT/build PYTHONPATH=$PROJECT/bindings/python /usr/bin/python3 -B "$@"
}

@test "C++ scopes that are nested past the limit leave no region open" {
    c++ -x c++ - "${WITH_LIBRARY[@]}" <<<'#include "hwperf.h"
        static void descend(int depth) { hwperf::scope guard("deep"); if (depth) descend(depth - 1); }
        int main() { hwperf::scope guard("all"); descend(65540); }'
    HWPERF_EVENTS=none ./a.out
    says '1 0 0' 'region("all") | "\(.calls) \(.open_calls) \(.mismatches)"'
}

@test "Fortran's names, statuses and totals are the library's" {
    gfortran -fcheck=all "$PROJECT/bindings/fortran/hwperf.f90" "$PROJECT/qa/library/bindings.f90" "${WITH_LIBRARY[@]}"
    run -0 ./a.out
    # Huge pages may take the place of the array's.
    ((output > 0))
    says "$output" 'region("work").inclusive["page-faults"]' early
}

@test "Python has a context manager and a decorator" {
    HWPERF_EVENTS='' python "$PROJECT/qa/library/bindings.py"
}

@test "the workers of a Python pool, which end with _exit or SIGTERM, are all in the report" {
    HWPERF_REPORT=run.gz python "$EXAMPLES/pool.py"
    says '1 12 12 12' '[region("all", "simulate", "generate", "sort").calls] | join(" ")' run*.gz
    says 1 '[.processes[].run] | unique | length' run*.gz
}

@test "a region inside a parallel block has every thread, and one around it has one" {
    cc -O1 -fopenmp "$EXAMPLES/openmp.c" "${WITH_LIBRARY[@]}"
    OMP_NUM_THREADS=4 ./a.out
    says '4 null' '"\(region("rows").over_threads.count) \(region("triangle").over_threads)"'
}

@test "an MPI job with OpenMP threads that is killed in mid-run shows which rank was slow" {
    mpicc.mpich -O1 -fopenmp "$EXAMPLES/mpi.c" "${WITH_LIBRARY[@]}"
    export HWPERF_REPORT=reports/ HWPERF_EVENTS=task-clock OMP_NUM_THREADS=2 UCX_TLS=self,sysv
    # The launcher listens on every address, so it gets a network of its own.
    launch=(unshare --net sh -c 'busybox ip link set lo up && exec "$@"' sh
        mpiexec.hydra -launcher fork -localhost 127.0.0.1 -hosts 127.0.0.1)
    "${launch[@]}" -n 2 ./a.out 1

    "${launch[@]}" -n 4 ./a.out 1000000 3>&- &
    STARTED+=($!)
    eventually 120 says true '(.processes | length) == 4 and region("step").calls >= 40' --run last reports
    mapfile -t ranks < <(query '.processes[].pid' --run last reports)
    kill -KILL "${ranks[@]}" || :
    wait "${STARTED[-1]}" || :

    says '4 8 2 2' 'region("compute") | [.over_processes.count, .over_threads.count,
        .over_processes.slowest.rank, .over_threads.slowest.rank] | join(" ")' --run last reports
    says 2 '[.by_process[] | select(.region == "compute")] | max_by(.inclusive["task-clock"]).rank' \
        --ranks --run last reports
    hwperf report reports >table
    grep '2 separate runs' table
    grep '4 processes are still running, or ended without exit' table
}
