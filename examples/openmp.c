/*
 * Where a region goes in an OpenMP program. A region counts only the thread that begins it.
 *
 *     cc -fopenmp openmp.c $(pkg-config --cflags --libs hwperf) -o openmp
 *     HWPERF_REPORT=run.hwperf ./openmp && hwperf report run.hwperf
 */
#include <hwperf.h>
#include <stdio.h>

#define ROWS 4000

int main(void)
{
    double sum = 0;

    /* Around the block: its elapsed time, but only the first thread's events. */
    hwperf_region_begin("triangle");
#pragma omp parallel reduction(+ : sum)
    {
        /* Inside it: every thread's. With nowait, the wait for the slowest is not among them. */
        hwperf_region_begin("rows");
#pragma omp for schedule(static) nowait
        for (int row = 0; row < ROWS; row++)
            for (int column = 0; column < row; column++)
                sum += 1.0 / (row + column);
        hwperf_region_end("rows");
    }
    hwperf_region_end("triangle");
    printf("%f\n", sum);
    return 0;
}
