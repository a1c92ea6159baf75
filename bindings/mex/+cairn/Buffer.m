classdef Buffer < handle
    % An array in device or pinned memory, which lives until its last variable is cleared.
    %
    %   b = cairn.Buffer(where, A)            a copy of A; where is 'device' or 'pinned'
    %   b = cairn.Buffer(where, dims, like)   zeros, of the class and complexity of like
    %   b.write(A)                            from an array or a buffer of its size and class
    %   A = b.read()
    %   b.address()                           of the first element, as a uint64, for your MEX files
    %   b.delete()                            frees it now

    properties (SetAccess = private)
        Location
        Size
        Class
        IsComplex
    end

    % Not private: after `clear functions`, Octave would hide it from the methods too.
    properties (SetAccess = private, Hidden, Transient)
        Handle = uint64(0)
    end

    methods
        function self = Buffer(where, source, like)
            narginchk(2, 3);
            if nargin == 2
                source = cairn.internal.plain(source, false);
                self.Handle = cairn_mex('from', where, source);
                self.Size = size(source);
                like = source;
            else
                if isnumeric(source)
                    source = double(source);
                end
                self.Handle = cairn_mex('zeros', where, source, like);
                dims = source(:).';
                self.Size = dims(1:max([2, find(dims ~= 1, 1, 'last')]));
            end
            self.Location = where;
            self.Class = class(like);
            self.IsComplex = ~isreal(like);
        end

        function write(self, source)
            if isa(source, 'cairn.Buffer')
                cairn_mex('copy', self.Handle, source.Handle);
            else
                cairn_mex('write', self.Handle, cairn.internal.plain(source, self.IsComplex));
            end
        end

        function array = read(self)
            array = cairn_mex('read', self.Handle);
        end

        function first = address(self)
            first = cairn_mex('address', self.Handle);
        end

        function delete(self)
            if cairn_mex('live', self.Handle)
                cairn_mex('free', self.Handle);
            end
        end
    end
end
