! "I want pinned transfers from OpenACC."
!
! Take the array from cairn_alloc_pinned, or register the one you have. The directives stay as
! they are. Run it with ACC_DEVICE_TYPE=nvidia, or OpenACC may quietly stay on the host.
program openacc_pinned
    use, intrinsic :: iso_fortran_env, only: int64, real64
    use cairn
    use openacc
    implicit none
    integer, parameter :: n = 4096, rounds = 3
    integer, allocatable, target :: plain(:, :)
    integer, pointer, contiguous :: pinned(:, :)

    call acc_init(acc_get_device_type()) ! first, so that cairn shares OpenACC's context
    if (acc_get_device_type() == acc_device_nvidia) then
        print '(a)', 'Updates of 64 MiB, on the GPU:'
    else
        print '(a)', 'OpenACC is on the host, where updates move nothing:'
    end if

    allocate (plain(n, n))
    call count_up('allocate', plain)

    call cairn_register(plain)
    call count_up('cairn_register', plain)
    call cairn_unregister(plain)
    deallocate (plain)

    call cairn_alloc_pinned(pinned, [n, n])
    call count_up('cairn_alloc_pinned', pinned)
    call cairn_free(pinned)

contains

    ! Ordinary OpenACC, which knows nothing of cairn.
    subroutine count_up(memory, x)
        character(*), intent(in) :: memory
        integer, intent(out) :: x(n*n)
        real(real64) :: up, down
        integer :: i, round

        do i = 1, n*n
            x(i) = i
        end do
        up = 0
        down = 0
        !$acc data create(x)
        do round = 1, rounds
            up = up - milliseconds()
            !$acc update device(x)
            up = up + milliseconds()
            !$acc parallel loop present(x)
            do i = 1, n*n
                x(i) = x(i) + 1
            end do
            down = down - milliseconds()
            !$acc update self(x)
            down = down + milliseconds()
        end do
        !$acc end data
        do i = 1, n*n
            if (x(i) /= i + rounds) error stop 'openacc_pinned: an element came back wrong'
        end do
        print '(a, t22, f6.2, " ms to the device, ", f6.2, " ms back")', &
            memory, up/rounds, down/rounds
    end subroutine

    real(real64) function milliseconds()
        integer(int64) :: ticks, rate
        call system_clock(ticks, rate)
        milliseconds = 1000*real(ticks, real64)/real(rate, real64)
    end function
end program
