// Errors, streams and ownership. Part of <cairn/cairn.hpp>.
#ifndef CAIRN_CPP_BASE_HPP
#define CAIRN_CPP_BASE_HPP

#include "../../cairn.h"

#include <cstdio>
#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

// For kernels, and for both sides. Without nvcc, CPU threads stand in for kernels.
#if defined(__CUDACC__) || defined(__CUDA__)
#define CAIRN_IN_KERNELS __device__ __forceinline__
#define CAIRN_ANYWHERE __host__ __device__
#else
#define CAIRN_IN_KERNELS inline
#define CAIRN_ANYWHERE
#endif

namespace cairn {

// Every failure but running out of memory.
class error : public std::runtime_error {
  public:
    error(cairn_status status, const char *message) : std::runtime_error(message), code(status) {}

    [[nodiscard]] cairn_status status() const noexcept {
        return code;
    }

  private:
    cairn_status code;
};

class out_of_memory : public std::bad_alloc {
  public:
    explicit out_of_memory(const char *message) noexcept {
        std::snprintf(text, sizeof text, "%s", message);
    }

    [[nodiscard]] const char *what() const noexcept override {
        return text;
    }

  private:
    char text[512];
};

// Throws unless a call of the C library succeeded.
inline void check(cairn_status status) {
    if (status == CAIRN_OUT_OF_MEMORY || status == CAIRN_OUT_OF_HOST_MEMORY) {
        throw out_of_memory(cairn_last_error());
    }
    if (status != CAIRN_OK) {
        throw error(status, cairn_last_error());
    }
}

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define CAIRN_UNIT_STREAM CAIRN_PER_THREAD_STREAM
#else
#define CAIRN_UNIT_STREAM CAIRN_LEGACY_STREAM
#endif

// A cudaStream_t or CUstream converts to it. What 0 means is settled by a default argument, and so
// in the caller's file: the functions here are shared by files that disagree about it.
class stream {
  public:
    stream(cairn_stream given, cairn_stream zero = CAIRN_UNIT_STREAM) noexcept
        : handle(given ? given : zero) {}

    operator cairn_stream() const noexcept {
        return handle;
    }

  private:
    cairn_stream handle;
};

inline void trim() {
    check(cairn_trim());
}

// Labels what this thread allocates and copies for as long as it lives: see <cairn/trace.h>.
class label {
  public:
    explicit label(const char *text) {
        check(cairn_label_push(text));
    }

    explicit label(const std::string &text) : label(text.c_str()) {}

    label(const label &) = delete;
    label &operator=(const label &) = delete;

    ~label() {
        cairn_label_pop();
    }
};

namespace detail {

template <class T> constexpr size_t element_size() {
    static_assert(std::is_trivially_copyable_v<T>, "cairn moves elements as bytes");
    return sizeof(T);
}

template <class T> size_t bytes_of(size_t count) {
    if (count > PTRDIFF_MAX / sizeof(T)) {
        char message[128];
        std::snprintf(
            message, sizeof message,
            "cairn: the size of %zu elements of %zu bytes overflows. Is the count negative?", count,
            sizeof(T));
        throw out_of_memory(message);
    }
    return count * sizeof(T);
}

// Owns a handle of the C library, which is zeros when there is none. A destructor cannot report a
// failure; reset does.
template <class Handle, cairn_status (*destroy)(Handle, cairn_stream)> class owner {
  public:
    owner(const owner &) = delete;
    owner &operator=(const owner &) = delete;

    owner(owner &&other) noexcept : handle(other.release()), ends_on(other.ends_on) {}

    owner &operator=(owner &&other) noexcept {
        owner old(std::move(other));
        std::swap(handle, old.handle);
        std::swap(ends_on, old.ends_on);
        return *this;
    }

    ~owner() {
        destroy(handle, ends_on);
    }

    // For calls of the C library.
    [[nodiscard]] Handle get() const noexcept {
        return handle;
    }

    Handle release() noexcept {
        return std::exchange(handle, Handle{});
    }

    // Ends it now, without waiting: work already queued on the stream may still use it.
    void reset(stream on) {
        const cairn_status status = destroy(handle, on);
        if (status == CAIRN_OK || status == CAIRN_CORRUPTED) { // a damaged block is freed too
            handle = Handle{};
        }
        check(status);
    }

  protected:
    owner() = default;
    explicit owner(cairn_stream last) noexcept : ends_on(last) {}

    // NOLINTNEXTLINE(misc-non-private-member-variables-in-classes): each owner creates it
    Handle handle{};

  private:
    cairn_stream ends_on = CAIRN_ANY_STREAM;
};

template <class Handle, cairn_status (*destroy)(Handle)>
cairn_status without_stream(Handle handle, cairn_stream /*unused*/) {
    return destroy(handle);
}

} // namespace detail
} // namespace cairn

#endif
