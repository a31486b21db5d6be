// A scope guard ends its region however the scope is left.
//
//     c++ scope.cpp $(pkg-config --cflags --libs hwperf) -o scope && ./scope
#include <hwperf.h>

#include <iostream>
#include <stdexcept>

static void fit(int track)
{
    hwperf::scope guard("fit");

    if (track % 2)
        throw std::runtime_error("no convergence");
}

int main()
{
    for (int track = 0; track < 10; track++) {
        try {
            fit(track);
        } catch (const std::runtime_error &) {
        }
    }

    hwperf_totals totals;
    if (hwperf_region_read("fit", nullptr, &totals) != HWPERF_OK)
        return 1;
    std::cout << totals.calls << " calls in " << totals.inclusive << " ns\n";
}
