program user
    use cairn
    implicit none
    integer, pointer :: pinned(:, :), device(:, :)
    integer :: back(2, 3)

    call cairn_alloc_pinned(pinned, [2, 3])
    call cairn_alloc_device(device, [2, 3])
    pinned = 7
    call cairn_copy(device, pinned)
    call cairn_copy(back, device)
    call cairn_free(device)
    call cairn_free(pinned)
    print '(a, i0)', 'the sum is ', sum(back)
end program
