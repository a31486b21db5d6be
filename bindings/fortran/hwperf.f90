! libhwperf for Fortran 2003. See hwperf(3). A compiled module fits one compiler only, so compile
! this file with the program; `pkg-config --variable=fortran hwperf` gives its path.
!
! Trailing blanks are no part of a name. Each `status` is optional, and gets one of the constants.
module hwperf
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: hwperf_region_begin, hwperf_region_end, hwperf_region_handle, hwperf_region_enter, &
            hwperf_region_leave, hwperf_region_read, hwperf_write_report, hwperf_error

  integer, parameter, public :: HWPERF_OK = 0, HWPERF_INVALID = -1, HWPERF_MISMATCH = -2, &
                                HWPERF_LIMIT = -3, HWPERF_UNAVAILABLE = -4, HWPERF_BUSY = -5

  type, public :: hwperf_region
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, public, bind(c) :: hwperf_totals
    integer(c_int64_t) :: calls, inclusive, exclusive
  end type

  interface
    integer(c_int) function c_begin(name) bind(c, name='hwperf_region_begin')
      import
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function c_end(name) bind(c, name='hwperf_region_end')
      import
      character(kind=c_char), intent(in) :: name(*)
    end function

    type(c_ptr) function c_handle(name) bind(c, name='hwperf_region_handle')
      import
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function c_enter(handle) bind(c, name='hwperf_region_enter')
      import
      type(c_ptr), value :: handle
    end function

    integer(c_int) function c_leave(handle) bind(c, name='hwperf_region_leave')
      import
      type(c_ptr), value :: handle
    end function

    integer(c_int) function c_read(name, event, totals) bind(c, name='hwperf_region_read')
      import
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), value :: event
      type(hwperf_totals), intent(inout) :: totals
    end function

    integer(c_int) function c_write_report(path) bind(c, name='hwperf_write_report')
      import
      character(kind=c_char), intent(in) :: path(*)
    end function

    type(c_ptr) function c_error() bind(c, name='hwperf_error')
      import
    end function

    integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
      import
      type(c_ptr), value :: text
    end function
  end interface

  ! One more than the longest name or event, so that the library refuses a longer one.
  integer, parameter :: ROOM = 256

contains

  ! Into a buffer of fixed size, since a temporary would cost each region an allocation.
  recursive subroutine terminate(text, buffer)
    character(*), intent(in) :: text
    character(ROOM + 1, c_char), intent(out) :: buffer
    integer :: length

    length = min(len_trim(text), ROOM)
    buffer(:length) = text(:length)
    buffer(length + 1:length + 1) = c_null_char
  end subroutine

  recursive subroutine give(outcome, status)
    integer(c_int), intent(in) :: outcome
    integer, intent(out), optional :: status

    if (present(status)) status = outcome
  end subroutine

  ! These are recursive so that each thread has its own variables.
  recursive subroutine hwperf_region_begin(name, status)
    character(*), intent(in) :: name
    integer, intent(out), optional :: status
    character(ROOM + 1, c_char) :: buffer

    call terminate(name, buffer)
    call give(c_begin(buffer), status)
  end subroutine

  recursive subroutine hwperf_region_end(name, status)
    character(*), intent(in) :: name
    integer, intent(out), optional :: status
    character(ROOM + 1, c_char) :: buffer

    call terminate(name, buffer)
    call give(c_end(buffer), status)
  end subroutine

  ! If it fails, so does each use of the result.
  recursive type(hwperf_region) function hwperf_region_handle(name) result(region)
    character(*), intent(in) :: name

    region%handle = c_handle(trim(name)//c_null_char)
  end function

  recursive subroutine hwperf_region_enter(region, status)
    type(hwperf_region), intent(in) :: region
    integer, intent(out), optional :: status

    call give(c_enter(region%handle), status)
  end subroutine

  recursive subroutine hwperf_region_leave(region, status)
    type(hwperf_region), intent(in) :: region
    integer, intent(out), optional :: status

    call give(c_leave(region%handle), status)
  end subroutine

  ! Without `event`, in nanoseconds. If it fails, each of the totals is -1.
  recursive subroutine hwperf_region_read(name, totals, event, status)
    character(*), intent(in) :: name
    type(hwperf_totals), intent(out) :: totals
    character(*), intent(in), optional :: event
    integer, intent(out), optional :: status
    character(kind=c_char), target :: spec(ROOM + 1)
    character(ROOM + 1, c_char) :: buffer
    type(c_ptr) :: wanted

    totals = hwperf_totals(-1, -1, -1)
    wanted = c_null_ptr
    if (present(event)) then
      call terminate(event, buffer)
      spec = transfer(buffer, spec)
      wanted = c_loc(spec)
    end if
    call give(c_read(trim(name)//c_null_char, wanted, totals), status)
  end subroutine

  recursive subroutine hwperf_write_report(path, status)
    character(*), intent(in) :: path
    integer, intent(out), optional :: status

    call give(c_write_report(trim(path)//c_null_char), status)
  end subroutine

  recursive function hwperf_error() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)

    call c_f_pointer(c_error(), letters, [c_strlen(c_error())])
    allocate (character(size(letters)) :: message)
    message = transfer(letters, message)
  end function

end module
