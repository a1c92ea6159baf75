function trim()
    % Gives the memory of deleted buffers back to the driver, for gpuArray or other programs.
    cairn_mex('trim');
end
