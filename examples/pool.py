"""Regions in Python, with a pool of worker processes. Each has a report in the directory.

    HWPERF_REPORT=reports/ python3 pool.py && hwperf report reports
"""

import multiprocessing

import hwperf


@hwperf.region
def simulate(size):
    with hwperf.region("generate"):
        numbers = [index * 7919 % size for index in range(size)]
    with hwperf.region("sort"):
        return sorted(numbers)[size // 2]


if __name__ == "__main__":
    with hwperf.region("all"), multiprocessing.Pool(3) as pool:
        print(sum(pool.map(simulate, [50_000] * 12)))
