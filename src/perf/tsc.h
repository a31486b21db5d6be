#pragma once

/*
 * Nanoseconds for each tick of x86's time-stamp counter, within 0.01%; elsewhere 0. The kernel does
 * not publish it, so a process's first call sleeps for 10 ms to measure it.
 */
double tsc_period(void);
