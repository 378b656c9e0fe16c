"""A producer of Arrow's C stream interface, for where there is no pyarrow."""

import ctypes as c

import numpy as np


class Schema(c.Structure):
    _fields_ = [
        *((name, c.c_char_p) for name in ("format", "name", "metadata")),
        *((name, c.c_int64) for name in ("flags", "n_children")),
        *((name, c.c_void_p) for name in ("children", "dictionary", "release", "private")),
    ]


class Array(c.Structure):
    _fields_ = [
        *((name, c.c_int64) for name in ("length", "nulls", "offset", "n_buffers", "n_children")),
        *(
            (name, c.c_void_p)
            for name in ("buffers", "children", "dictionary", "release", "private")
        ),
    ]


class Stream:
    """Batches of integer users, text items and real ratings, of which None is null. Each array
    begins with a line that its offset skips."""

    def __init__(self, *batches):
        self.kept, self.released, self.batches = [], 0, batches

    def address(self, thing):
        self.kept.append(thing)
        return thing.ctypes.data if isinstance(thing, np.ndarray) else c.addressof(thing)

    def addresses(self, things):
        return self.address(np.array([self.address(thing) for thing in things], np.uint64))

    def function(self, work, *parameters):
        self.kept.append(c.CFUNCTYPE(c.c_int, *parameters)(work))
        return c.cast(self.kept[-1], c.c_void_p).value

    def column(self, cells, dtype):
        cells = [None, *cells]
        valid = np.packbits([cell is not None for cell in cells], bitorder="little")
        if dtype is str:
            texts = [(cell or "").encode() for cell in cells]
            offsets = np.cumsum([0, *map(len, texts)], dtype=np.int32)
            buffers = [valid, offsets, np.frombuffer(b"".join(texts), np.uint8)]
        else:
            buffers = [valid, np.array([cell or 0 for cell in cells], dtype)]
        return Array(len(cells) - 1, -1, 1, len(buffers), 0, self.addresses(buffers))

    def __arrow_c_stream__(self, requested_schema=None):
        left = list(self.batches)

        def release(part):
            part[0].release = None
            self.released += 1
            return 0

        def get_schema(_, out):
            fields = [Schema(b"l", b"user"), Schema(b"u", b"item"), Schema(b"g", b"rating")]
            out[0] = Schema(b"+s", None, None, 0, 3, self.addresses(fields))
            out[0].release = self.function(release, c.POINTER(Schema))
            return 0

        def get_next(_, out):
            out[0] = Array()
            if left:
                lines = left.pop(0)
                types = enumerate((np.int64, str, np.float64))
                columns = [self.column([line[i] for line in lines], dtype) for i, dtype in types]
                no_buffer = self.address(np.zeros(1, np.uint64))
                out[0] = Array(len(lines), 0, 0, 1, 3, no_buffer, self.addresses(columns))
                out[0].release = self.function(release, c.POINTER(Array))
            return 0

        functions = [
            self.function(get_schema, c.c_void_p, c.POINTER(Schema)),
            self.function(get_next, c.c_void_p, c.POINTER(Array)),
            0,
            self.function(lambda _: 0, c.c_void_p),
            0,
        ]
        make = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
        stream = self.address(np.array(functions, np.uint64))
        return make(("PyCapsule_New", c.pythonapi))(stream, b"arrow_array_stream", None)
