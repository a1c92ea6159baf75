! Allocation for one rank. Part of cairn.F90. An assumed-rank dummy would serve all ranks, but
! gfortran then reads the caller's undefined pointer, and warns of it.

subroutine ALLOC_PINNED(array, extents, lower, stat, errmsg)
    ELEMENT, pointer, intent(out) :: array(COLONS)
    class(*), intent(in) :: extents(:)
    class(*), intent(in), optional :: lower(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    ELEMENT, pointer, contiguous :: flat(:)
    integer(wide) :: low(rank(array)), high(rank(array))
    type(outcome) :: result
    result = alloc(flat, low, high, extents, lower, is_pinned=.true.)
    nullify (array)
    if (result%status == CAIRN_OK) array(BOUNDS) => flat
    call report(result, stat, errmsg)
end subroutine

subroutine ALLOC_DEVICE(array, extents, lower, stream, stat, errmsg)
    ELEMENT, pointer, intent(out) :: array(COLONS)
    class(*), intent(in) :: extents(:)
    class(*), intent(in), optional :: lower(:)
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    ELEMENT, pointer, contiguous :: flat(:)
    integer(wide) :: low(rank(array)), high(rank(array))
    type(outcome) :: result
    result = alloc(flat, low, high, extents, lower, is_pinned=.false., stream=stream)
    nullify (array)
    if (result%status == CAIRN_OK) array(BOUNDS) => flat
    call report(result, stat, errmsg)
end subroutine

#undef ALLOC_PINNED
#undef ALLOC_DEVICE
#undef COLONS
#undef BOUNDS
