% cairn.Buffer and the gateway, in the real interpreter.
1;

function check_same(actual, expected)
    assert(class(actual), class(expected));
    assert(size(actual), size(expected));
    assert(isequaln(actual, expected));
end

function check_raises(id, action)
    try
        action();
    catch failure
        assert(failure.identifier, ['cairn:' id]);
        return
    end
    error('expected the error cairn:%s', id);
end

function check_round_trip(array)
    pinned = cairn.Buffer('pinned', array);
    device = cairn.Buffer('device', size(array), array);
    assert(nnz(device.read()), 0);
    assert({device.Location, device.Size, device.Class}, {'device', size(array), class(array)});
    device.write(pinned);
    check_same(device.read(), array);
    pinned.write(flip(array));
    check_same(pinned.read(), flip(array));
end

function every_class_goes_there_and_back()
    for name = {'double', 'single', 'int8', 'uint8', 'int16', 'uint16', 'int32', 'uint32', ...
                'int64', 'uint64', 'logical'}
        for dims = {[1 1], [5 1], [2 3 4 5], [0 0], [3 0 2]}
            check_round_trip(cast(reshape(mod(1:prod(dims{1}), 7), dims{1}), name{1}));
        end
    end
    check_round_trip([NaN, -Inf, pi]);
    check_round_trip(intmax('uint64') - uint64([0; 1]));
    check_round_trip(1 + 2i);
    check_round_trip(reshape(1:24, 2, 3, 4) * (1 - 2i));
    check_round_trip(single([1 + 2i, 3; 4i, 5]));
    check_round_trip(reshape(1:2e6, 2000, []) / 3);
end

% Octave stores these in forms of its own.
function ranges_and_special_matrices_are_expanded()
    check_round_trip(1:5);
    check_round_trip(eye(3));
    check_round_trip(eye(3) * 1i);
    check_round_trip(eye(3)(:, [2 3 1]));
    check_round_trip(true);
end

function a_complex_buffer_takes_real_values()
    buffer = cairn.Buffer('device', int8([1 2 1]), 1i);
    assert(buffer.IsComplex && isequal(buffer.Size, [1 2]));
    buffer.write([1i, 2] - [1i, 0]);
    check_same(buffer.read(), [0 2]);
end

function a_write_changes_no_other_array()
    original = [1 2 3];
    buffer = cairn.Buffer('pinned', original);
    earlier = buffer.read();
    buffer.write([4 5 6]);
    assert([original, earlier], [1 2 3 1 2 3]);
end

function mistakes_raise_errors()
    buffer = cairn.Buffer('device', [1 2]);
    for bad = {'text', {1}, struct('a', 1), sparse([1 2]), @sin}
        check_raises('badArgument', @() cairn.Buffer('device', bad{1}));
        check_raises('badArgument', @() buffer.write(bad{1}));
    end
    check_raises('badArgument', @() cairn.Buffer('gpu', 1));
    check_raises('badArgument', @() cairn.Buffer('device', [2^40 2^40], 0));
    check_raises('outOfMemory', @() cairn.Buffer('device', [2^20 2^20], 0));
    check_raises('mismatch', @() buffer.write([1; 2]));
    check_raises('mismatch', @() buffer.write(single([1 2])));
    check_raises('mismatch', @() buffer.write([1i 2]));
    check_raises('mismatch', @() buffer.write(eye(9) * 1i));
    check_raises('staleHandle', @() cairn_mex('read', buffer.address()));
    check_same(buffer.read(), [1 2]);

    alias = buffer;
    buffer.delete();
    check_raises('staleHandle', @() cairn_mex('read', alias.Handle));
    check_raises('staleHandle', @() alias.read());
end

lastwarn('');
every_class_goes_there_and_back();
ranges_and_special_matrices_are_expanded();
a_complex_buffer_takes_real_values();
a_write_changes_no_other_array();
mistakes_raise_errors();
cairn.trim();
assert(~mislocked('cairn_mex'), 'a buffer outlived its last variable');

% The rest clears the functions above.
kept = cairn.Buffer('device', [1 2 3]);
clear cairn_mex
clear functions
assert(kept.read(), [1 2 3]);
assert(mislocked('cairn_mex'));
clear all
assert(~mislocked('cairn_mex'), 'clear all left a buffer');

orphan = cairn.Buffer('pinned', 1);
munlock('cairn_mex');
clear cairn_mex
fresh = cairn.Buffer('pinned', 2);
assert(~cairn_mex('live', orphan.Handle));
clear orphan
assert(fresh.read(), 2);
assert(lastwarn(), '');
% `fresh` is still live at exit.
