! The Fortran module's failures and its handling of names. It stops with a number at a fault.
program bindings
  use hwperf
  implicit none
  character(20) :: padded = 'work'
  type(hwperf_region) :: unset
  type(hwperf_totals) :: totals
  integer, allocatable, volatile :: pages(:, :)
  integer :: status

  allocate (pages(1024, 1000))
  call hwperf_region_begin(padded)
  pages(1, :) = 1
  call hwperf_region_end('other', status)
  if (status /= HWPERF_MISMATCH .or. index(hwperf_error(), 'innermost') == 0) error stop 1
  call hwperf_region_end('work', status)
  if (status /= HWPERF_OK) error stop 2
  call hwperf_region_begin(repeat('x', 300), status)
  if (status /= HWPERF_INVALID) error stop 3
  call hwperf_region_enter(unset, status)
  if (status /= HWPERF_INVALID) error stop 4
  call hwperf_region_read('work', totals, 'absent', status)
  if (status /= HWPERF_UNAVAILABLE .or. totals%calls /= -1) error stop 5
  call hwperf_write_report('early ')
  call hwperf_region_read(padded, totals, 'page-faults ')
  print '(i0)', totals%inclusive
end program
