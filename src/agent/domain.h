/* The domain number. PCP's install script and its namespace preprocessor read this file too. */
#define HWPERF 397
