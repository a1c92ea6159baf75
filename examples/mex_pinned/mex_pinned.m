% "I want pinned transfers from a MATLAB MEX file."
%
% Keep a pinned buffer and a device buffer between calls. Your MEX file, acquire.c here, writes
% straight into the first; the copy to the second runs at the speed of the bus.

dims = [1920 1080];
frame = cairn.Buffer('pinned', dims, single(0));
on_device = cairn.Buffer('device', dims, single(0));
ramp = reshape(single(0:prod(dims) - 1), dims);

for number = 1:3
    acquire(frame.address(), number);
    on_device.write(frame);
    clear functions % the buffers outlive this
    assert(isequal(on_device.read(), ramp + number), 'a frame came back changed');
end

% An ordinary array needs no pinned buffer: cairn stages it on several threads.
on_device.write(-ramp);
assert(isequal(on_device.read(), -ramp), 'the array came back changed');

clear frame on_device
disp('Three frames from a MEX file, and an ordinary array, went to the device and back.');
