! SAMPLE, five values of ELEMENT, goes to pinned memory, to the device and back.
block
    ELEMENT :: original(5), back(5)
    ELEMENT, pointer :: pinned(:), device(:)
    original = SAMPLE
    back = original(1)
    call cairn_alloc_pinned(pinned, [5])
    call cairn_alloc_device(device, [5])
    CHECK(block_bytes(c_loc(device)) == 5*storage_size(back)/8)
    call cairn_copy(pinned, original)
    call cairn_copy(device, pinned)
    call cairn_copy(back, device)
    CHECK(all(transfer(back, [0_int8]) == transfer(original, [0_int8])))
    call cairn_free(pinned)
    call cairn_free(device)
end block
#undef ELEMENT
#undef SAMPLE
