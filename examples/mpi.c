/*
 * An MPI program with OpenMP threads, in which rank 2 has ten times the work. The report shows
 * that also if the job is killed.
 *
 *     mpicc -fopenmp mpi.c $(pkg-config --cflags --libs hwperf) -o mpi
 *     HWPERF_REPORT=reports/ timeout 5 mpirun -n 4 ./mpi 1000000; hwperf report reports
 */
#include <hwperf.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define CELLS 10000000L
#define SLOW_RANK 2

static double compute(long cells)
{
    double sum = 0;

#pragma omp parallel reduction(+ : sum)
    {
        hwperf_region_begin("compute");
#pragma omp for nowait
        for (long cell = 1; cell <= cells; cell++)
            sum += 1 / (double)cell;
        hwperf_region_end("compute");
    }
    return sum;
}

int main(int argc, char **argv)
{
    const long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
    double total = 0;
    int threading = 0;
    int rank = 0;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long step = 0; step < steps; step++) {
        hwperf_region_begin("step");

        const double own = compute(rank == SLOW_RANK ? 10 * CELLS : CELLS);
        /* The other ranks wait here, so the slow one is the one that spends least in this. */
        hwperf_region_begin("exchange");
        MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        hwperf_region_end("exchange");
        hwperf_region_end("step");
    }
    if (rank == 0)
        printf("%f\n", total);
    MPI_Finalize();
    return 0;
}
