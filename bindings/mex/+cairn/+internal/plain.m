function array = plain(array, wants_complex)
    % The array as the gateway must get it. Arithmetic drops an imaginary part that is all zeros,
    % and Octave 7 overruns its heap when a MEX file reads a complex diagonal matrix.
    if isnumeric(array) && ~issparse(array) && (wants_complex || ~isreal(array))
        array = complex(full(array));
    end
end
