! Regions in Fortran, by name and by handle.
!
!   gfortran $(pkg-config --variable=fortran hwperf) relax.f90 $(pkg-config --libs hwperf) -o relax
!   HWPERF_REPORT=run.hwperf ./relax && hwperf report --tree run.hwperf
program relax
  use hwperf
  implicit none
  integer, parameter :: n = 400
  real, allocatable :: grid(:, :)
  type(hwperf_region) :: sweep
  type(hwperf_totals) :: totals
  integer :: step, status

  allocate (grid(n, n), source=0.0)
  grid(1, :) = 1
  sweep = hwperf_region_handle('sweep')

  call hwperf_region_begin('solve')
  do step = 1, 20
    call hwperf_region_enter(sweep)
    grid(2:n - 1, :) = (grid(:n - 2, :) + grid(3:, :))/2
    call hwperf_region_leave(sweep)
  end do
  call hwperf_region_end('solve')

  call hwperf_region_read('sweep', totals, status=status)
  if (status /= HWPERF_OK) then
    print '(a)', hwperf_error()
    error stop
  end if
  print '(i0, a, i0, a, f0.3)', totals%calls, ' sweeps in ', totals%inclusive, ' ns, to ', grid(2, 1)
end program
